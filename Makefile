# Every recipe line is one command, so that it can be typed where there is no make.

PYTHON ?= python3
VENV ?= .venv
export PYTHONUTF8 := 1

# Under LC_ALL=C, Python 3.11 cannot start in a .venv whose path has an accent.
ifneq ($(filter C POSIX,$(LC_ALL)),)
unexport LC_ALL
endif

ifeq ($(VENV),none)
RUN := "$(PYTHON)"
SETUP := true
export PYTHONPATH := $(CURDIR)/src$(if $(PYTHONPATH),:$(PYTHONPATH))
else ifeq ($(VENV),.venv)
RUN := .venv/bin/python
SETUP := "$(PYTHON)" scripts/bootstrap.py $(if $(filter command line,$(origin PYTHON)),--this-python)
else
$(error VENV must be .venv or none)
endif

# Each worker loads PyTorch, so more of them would cost much memory and save little time.
PYTEST := $(RUN) -m pytest -n logical --maxprocesses 8
MARKS := not slow and not corpus and not browser

.PHONY: help setup book student pdf exam colab-check test test-full lint lab labs benchmark gpu-check

help:
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-11s %s\n", $$1, $$2}' Makefile
	@echo "PYTHON=python3.12 picks the interpreter. VENV=none runs it as it is, and installs nothing."

setup: ## Create .venv, or bring it up to date; every target below does this first
	@$(SETUP)

book: setup ## Build the site into _build/html
	$(RUN) scripts/build_book.py

student: setup ## Build a site and a bundle with no solutions, into _build/student
	$(RUN) scripts/build_student.py

pdf: book ## Print the chapters as one PDF; needs Chromium
	$(RUN) scripts/build_pdf.py

exam: setup ## Write a paper, its key and a Moodle file; ARGS=--help lists the options
	$(RUN) scripts/make_exam.py $(ARGS)

colab-check: setup ## Run the solutions in an imitation of Colab; ARGS=--help lists the options
	$(RUN) scripts/colab_check.py $(ARGS)

test: setup ## Run the quick tests and check the solved labs; needs no corpus, browser or GPU
	$(PYTEST) -m "$(MARKS)" tests --nbval solutions

test-full: export ATTNBOOK_REAL_DATA := full
test-full: book node_modules/.package-lock.json ## Run every test, with long training, packaging, the real corpora and Chromium
	$(PYTEST) tests --nbval solutions

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

lint: setup node_modules/.package-lock.json ## Check style, formatting and types; needs npm
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy
	npm run lint

lab: setup ## Open JupyterLab on your own copy of the labs, in my-labs/
	$(RUN) -m attnbook lab

labs: setup ## Write labs/ from solutions/
	$(RUN) scripts/generate_labs.py

benchmark: setup ## Measure training and decoding speed
	$(RUN) -m experiments.benchmarks.benchmark

gpu-check: setup ## Test and time the GPU path; ARGS=--help lists its parts
	$(RUN) -m experiments.benchmarks.gpu_check $(ARGS)
