PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test lint models

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/enhancer-ray demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rebuilds the bundled models from their jobs. `make model-hepg2` rebuilds one.
models: model-liu model-hepg2

model-%: install
	rm -rf runs/$*
	$(BIN)/enhancer-ray tune $* -o runs/$* --local --device cpu --threads 1
	cp runs/$*/model.safetensors enhancer_ray/bundled/$*.safetensors
