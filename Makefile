PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint verify bench outputs lab export readme docs test-docs quarto

demo: .venv/base  # Train RepAC and ES on SparseHopper
	$(BIN)/python -m reprl_nb demo

test: .venv/dev  # Every notebook, and tests/
	$(BIN)/pytest --numprocesses 2

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --config-file settings.ini
	$(BIN)/lint-imports --no-cache --no-logo

verify: .venv/dev  # The long learning checks
	$(BIN)/pytest -m verify

bench: .venv/dev  # Measure speed again, into the speed page
	$(INSTALL) '.[bench]'
	$(BIN)/python nbs/results/speed/run.py
	$(MAKE) outputs NB=nbs/reference/speed.ipynb

outputs: .venv/dev  # Store fresh outputs in every notebook, or in one: make outputs NB=nbs/theory/elbo.ipynb
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/nbdev-test $(NB) --save
	$(BIN)/nbdev-clean

lab: .venv/dev
	$(BIN)/jupyter lab nbs

export: .venv/dev  # After editing a notebook
	$(BIN)/nbdev-export
	$(BIN)/nbdev-clean

readme: quarto .venv/dev  # The home page's links start in nbs/, and the README's one folder above
	$(BIN)/nbdev-readme
	sed -E 's,\]\((\./)?(course|theory|results|howto|reference|source)/,](nbs/\2/,g; s,index_files/[^)"]*,nbs/_website/readme.png,; s,data-fig-alt,alt,' README.md > .venv/README.md
	mv index_files/*/*.png nbs/_website/readme.png && rm -r index_files
	mv .venv/README.md README.md

docs: quarto .venv/dev  # One worker: parallel ones render from copies, which cannot see the root _quarto.yml
	$(BIN)/nbdev-docs --n-workers 1
	$(BIN)/python nbs/_website/finish.py

test-docs: .venv/dev  # The site that `make docs` built, in Chromium or Chrome
	$(BIN)/pytest tests/built_site.py

quarto:
	@command -v quarto > /dev/null || { echo "This needs Quarto: https://quarto.org"; exit 1; }

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11+ is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch .venv/base $@
