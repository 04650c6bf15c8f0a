site_name: matlore
site_dir: build/manual
theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from the internet.
  navigation_depth: 2
strict: true
validation:
  omitted_files: warn
  anchors: warn
hooks:
  - docs/site_hooks.py
exclude_docs: |
  *.py
  __pycache__
markdown_extensions:
  - toc:
      permalink: true
nav:
  - Overview: index.md
  - tutorial.md
  - ideas.md
  - How to:
      - how-to/check-a-folder.md
      - how-to/screen-candidates.md
      - how-to/run-on-a-cluster.md
      - how-to/work-in-the-browser.md
      - how-to/share-with-another-lab.md
      - how-to/use-my-own-agent.md
  - Calculations:
      - structures.md
      - molecules.md
      - sheets.md
      - disorder.md
      - recipes.md
      - equation-of-state.md
      - projects.md
      - engines.md
      - potentials.md
  - Your own files:
      - decks.md
      - deck-rules.md
      - prepare.md
      - scripts.md
  - The memory:
      - memory.md
      - predictions.md
      - field.md
      - search.md
      - audit.md
      - sharing.md
      - evaluation.md
  - Language models:
      - models.md
      - conversation.md
      - providers.md
      - mcp.md
  - Running a lab:
      - serving.md
      - lab.md
      - clusters.md
      - storage.md
      - sandbox.md
      - limits.md
  - Reference:
      - reference/commands.md
      - reference/recipes.md
      - reference/settings.md
      - reference.md
      - figures.md
  - The project:
      - changelog.md
      - contributing.md
