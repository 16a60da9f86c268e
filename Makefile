# `make demo` and `make test` each do all of their own set-up.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test lint bench trust-model detector-model

demo: .venv/demo.done
	$(BIN)/cotrust demo

test: lint .tools/programs.done
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/dev.done .tools/stubs.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --config-file .ci/mypy-firmware.ini
	$(BIN)/lint-imports --no-cache --no-logo

bench: .venv/demo.done
	$(BIN)/cotrust bench

# Each replaces a shipped model, from nothing but its seed.
trust-model: .venv/dev.done
	rm -rf build/cohort build/trust
	$(BIN)/cotrust sim cohort --people 60 --out build/cohort
	$(BIN)/cotrust train build/cohort --epochs 4 --out build/trust
	cp build/trust/* edge/models/trust/

detector-model: .venv/dev.done
	rm -rf build/towers build/detector
	$(BIN)/cotrust sim towers --count 16000 --size 256 256 --out build/towers
	$(BIN)/cotrust train build/towers --model detector --out build/detector
	cp build/detector/* edge/models/detector/

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo.done: pyproject.toml | $(BIN)/python
	$(PIP) --editable ".[formats,report]"
	touch $@

.venv/dev.done: pyproject.toml | $(BIN)/python
	$(PIP) --editable ".[dev]"
	touch $@

.tools/stubs.done: | $(BIN)/python
	$(PIP) --upgrade --target .tools/stubs "micropython-rp2-rpi_pico-stubs==1.29.*"
	touch $@

.tools/programs.done: .ci/programs.py | .venv/dev.done
	$(BIN)/python .ci/programs.py .tools
	touch $@
