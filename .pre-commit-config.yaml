# The hooks use the pinned tools in .venv, which `make lint` sets up, so they agree with CI.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types: [python]
      - id: import-contract
        name: import contract
        entry: .venv/bin/lint-imports
        language: system
        files: ^src/
        pass_filenames: false
