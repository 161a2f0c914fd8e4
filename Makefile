PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test lint model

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

# Rebuilds the bundled model from jobs/liu.toml.
model: install
	rm -rf runs/liu
	$(BIN)/enhancer-ray tune liu -o runs/liu --local
	cp runs/liu/model.safetensors enhancer_ray/bundled/liu.safetensors
