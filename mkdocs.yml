site_name: automl-elm
site_description: "AutoML for tables: a raw file in, one ONNX file out."
use_directory_urls: false # so that site/index.html opens from the disk
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

theme:
  name: material
  font: false # the default comes from Google's servers
  features: [navigation.sections, navigation.footer, content.code.copy]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: teal}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal}

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - how-to/read-a-table.md
      - how-to/tune.md
      - how-to/validate.md
      - how-to/predict.md
      - how-to/protect-rows.md
      - how-to/track.md
      - how-to/promote.md
      - how-to/serve.md
      - how-to/deploy.md
      - how-to/update.md
      - how-to/resume.md
      - how-to/scale.md
      - how-to/scikit-learn.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/estimators.md
      - reference/tables.md
      - reference/search-spaces.md
      - reference/model-file.md
      - reference/http.md
      - reference/algorithms.md
  - Background:
      - benchmarks.md
      - architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - attr_list
  - mkdocs-click
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/hooks.py]
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
