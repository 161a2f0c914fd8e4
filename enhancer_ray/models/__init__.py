"""Fitted models, one module a kind. They score DNA; `training` fits them."""
