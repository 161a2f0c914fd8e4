"""Where work runs. These are the only modules of the package that import Ray."""
