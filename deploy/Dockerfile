# From the repository's root: docker build -f deploy/Dockerfile -t REGISTRY/enhancer-ray:0.1.0 .
FROM python:3.11-slim-bookworm
# KubeRay's probes call wget, and torch.compile needs a C compiler.
RUN apt-get update && apt-get install -y --no-install-recommends g++ wget && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY enhancer_ray /source/enhancer_ray
COPY serve_app /source/serve_app
COPY jobs /source/jobs
RUN pip install --no-cache-dir -c /source/constraints.txt /source && useradd --create-home ray
USER ray
WORKDIR /home/ray
ENV RAY_USAGE_STATS_ENABLED=0
