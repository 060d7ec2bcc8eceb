# Read by Zensical.
site_name: MISTIC Lab
site_description: Interpretable SVMs for Jupyter
copyright: The MISTIC method is BioModSquad's.
use_directory_urls: false # so that site/index.html also opens from disk

theme:
  font: false # the manual loads nothing from other hosts
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.top]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
      toggle: { icon: material/weather-night, name: Dark theme }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
      toggle: { icon: material/weather-sunny, name: Light theme }

extra_css: [wide.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start: index.md
  - Guides:
      - guides/find-a-panel.md
      - guides/claim-it-honestly.md
      - guides/another-site.md
      - guides/hand-it-over.md
      - guides/survival.md
  - Fitting:
      - tables.md
      - fitting.md
      - large-tables.md
  - Scores:
      - assessing.md
      - thresholds.md
      - significance.md
      - survival-scores.md
  - Single predictions:
      - explaining.md
      - counterfactuals.md
      - checking.md
  - Views:
      - lab.md
      - watching.md
      - figures.md
      - front-ends.md
  - Sharing:
      - adapting.md
      - reports.md
      - exports.md
      - saving.md
      - file-format.md
  - Step by step:
      - mistic-api.md
      - from-mistic-svm.md
  - Background:
      - method-selection.md
      - method-explanations.md
      - benchmarks.md
      - limits.md
  - For programmers:
      - events.md
      - plugins.md
      - architecture.md
  - API reference:
      - api/estimators.md
      - api/mistic.md
      - api/explanations.md
      - api/widgets.md
      - api/output.md
      - api/events.md
      - api/plugins.md
