PYTHON ?= python3
BIN := .venv/bin
# The same search order as `videoanydoor doctor` and the tests.
COMFYUI := $(patsubst %/comfyui_version.py,%,$(firstword $(wildcard \
	../../comfyui_version.py $(COMFYUI_PATH)/comfyui_version.py $(HOME)/comfy/ComfyUI/comfyui_version.py)))

.PHONY: demo test lint

demo: .venv/.installed
	$(BIN)/videoanydoor demo -o demo.mp4

test: .venv/.dev-installed $(if $(COMFYUI),.venv/.host-installed)
	$(BIN)/pytest -n 2 --dist loadfile $(PYTEST_FLAGS)

lint: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
# The nodes import the core relatively, so mypy needs the pack under a name that Python would accept.
	mkdir -p .venv/typecheck/pack
	ln -sf $(CURDIR)/__init__.py $(CURDIR)/nodes $(CURDIR)/videoanydoor_core .venv/typecheck/pack/
	cd .venv/typecheck && ../bin/mypy --config-file $(CURDIR)/pyproject.toml pack

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev-installed: .venv/.installed
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

# The templates are large and unused by the tests. torchaudio's own pin would replace torch.
.venv/.host-installed: .venv/.installed
	grep -vE '^(comfyui-workflow-templates|torchaudio)' "$(COMFYUI)/requirements.txt" > .venv/host-requirements.txt
	$(BIN)/pip install -q -r .venv/host-requirements.txt
	$(BIN)/pip install -q --no-deps torchaudio
	touch $@
