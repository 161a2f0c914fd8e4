"""The HTTP service: a FastAPI application on Ray Serve."""
