PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs browser

demo: .venv/installed
	$(BIN)/python run_recbole.py --model=ASTHN --dataset=demo

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadscope

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/installed
	$(BIN)/python docs/tools/settings_tables.py

# The scripts of the map's page, for its test in Chromium. The versions are those in maps/page.py.
browser:
	npm install --prefix .browser_cache --no-save --no-audit --no-fund --ignore-scripts \
		leaflet@1.9.4 leaflet.markercluster@2.0.0 maplibre-gl@6.24.0 @maplibre/maplibre-gl-leaflet@0.1.4

# pip leaves DGL out after Python 3.12; see docs/install.md.
.venv/installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/pip show --quiet dgl 2>/dev/null || $(BIN)/pip install --quiet --no-deps --python-version 3.12 \
		--target "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')" dgl==2.1.0
	touch $@
