# Tracked files and new ones; FILES= narrows `make lint` and `make format` to some of them.
FILES ?= $(wildcard $(shell git ls-files --cached --others --exclude-standard))
C_FILES = $(filter %.c %.h,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
TYPED_FILES = $(filter-out tests/%,$(PYTHON_FILES)) $(filter tests/run.py,$(FILES))
SHELL_FILES = $(shell grep -IlE '^#(!/bin/(ba)?sh| shellcheck shell=)' /dev/null $(FILES))
TIDY_STAMPS = $(patsubst %.c,build/tidy/%.ok,$(filter $(SOURCES),$(FILES)))

.PHONY: lint lint-text lint-tidy format

lint: ## Run clang-format, clang-tidy, shellcheck, flake8 and mypy (FILES= picks some)
	@scripts/install-packages build unit lint
	+@$(PARALLEL) -k lint-text lint-tidy

lint-text:
	@$(if $(C_FILES),clang-format --dry-run -Werror $(C_FILES))
	@$(if $(SHELL_FILES),shellcheck -x $(SHELL_FILES))
	@$(if $(PYTHON_FILES),flake8 $(PYTHON_FILES))
	@$(if $(strip $(TYPED_FILES)),mypy --strict --no-error-summary --cache-dir build/mypy $(TYPED_FILES))

ifneq ($(filter lint-tidy,$(MAKECMDGOALS)),)
lint-tidy: $(TIDY_STAMPS)
endif

# Through the object, a file is checked again when one of its headers changes.
build/tidy/%.ok: $(BUILD)/%.o .clang-tidy
	@mkdir -p $(@D)
	@echo "TIDY $*.c"
	@clang-tidy --quiet $*.c -- $(ALL_CPPFLAGS) -fno-caret-diagnostics
	@touch $@

format: ## Format the C sources
	@scripts/install-packages lint
	@clang-format -i $(C_FILES)
