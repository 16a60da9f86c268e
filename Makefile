# `make demo` and `make test` each do all of their own set-up.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test test-slow lint bench trust-model watchful-model pptp-model detector-model beats-model

demo: .venv/demo.done
	$(BIN)/cotrust demo

test: lint .tools/programs.done
	$(BIN)/pytest -n 2 --dist loadfile

test-slow: .venv/dev.done
	$(BIN)/python .ci/programs.py .tools --slow
	$(BIN)/pytest -m slow

lint: .venv/dev.done .tools/stubs.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --config-file .ci/mypy-firmware.ini
	$(BIN)/lint-imports --no-cache --no-logo

bench: .venv/demo.done
	$(BIN)/cotrust bench

# Each replaces a shipped model, from its seed. beats-model needs mitdb/ and nstdb/ in COTRUST_DATA.
define rebuild
	rm -rf build/$(1)
	$(BIN)/cotrust train $(2) --out build/$(1)
	cp build/$(1)/* edge/models/$(1)/
endef

trust-model: .venv/dev.done build/cohort
	$(call rebuild,trust,build/cohort)

watchful-model: .venv/dev.done
	rm -rf build/watched
	$(BIN)/cotrust sim cohort --people 48 --conduct --out build/watched
	$(call rebuild,watchful,build/watched)

pptp-model: .venv/dev.done build/cohort
	$(call rebuild,pptp,build/cohort --model pptp)

beats-model: .venv/dev.done
	$(call rebuild,beats,"$(COTRUST_DATA)" --model beats)

detector-model: .venv/dev.done build/towers
	$(call rebuild,detector,build/towers --model detector)

build/cohort: $(wildcard host_tools/sim/*.py) | .venv/dev.done
	rm -rf $@
	$(BIN)/cotrust sim cohort --people 120 --out $@

build/towers: $(wildcard host_tools/sim/*.py) | .venv/dev.done
	rm -rf $@
	$(BIN)/cotrust sim towers --count 48000 --size 256 256 --out $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo.done: pyproject.toml | $(BIN)/python
	$(PIP) --editable ".[camera,flash,formats,report]"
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
