# `make docs` gathers the pages with docs/scripts/gather.py, and builds them with Zensical.
site_name: layerkit
site_description: The Keras API for CPUs, on a small C core
docs_dir: build/manual
site_dir: build/site
use_directory_urls: false  # so that the pages also open from disk
extra_css: [site.css]

nav:
  - Manual:
      - layerkit: index.md
      - Start:
          - Installing: install.md
          - Run your program: tensorflow.md
          - Tutorial: tutorial.md
          - Coming from Keras: keras.md
      - Train:
          - Layers and models: models.md
          - Training: training.md
          - Data: data.md
          - Tables: tables.md
          - Augmenting images: augmentation.md
          - Tensors and gradients: eager.md
          - When something is wrong: debugging.md
      - Save and resume:
          - Saving and checkpoints: checkpoints.md
          - Keras's files: keras-files.md
      - Start from a published model:
          - Keras's image models: vision.md
          - The Hugging Face Hub: hub.md
          - Fine-tuning with LoRA: lora.md
      - Deploy:
          - ONNX and other libraries: deployment.md
      - Go faster:
          - Performance: performance.md
          - Graphs: graphs.md
          - GPUs and TPUs: devices.md
          - Several machines: distributed.md
      - Look up:
          - Limits: limits.md
          - Checkpoint format: checkpoint-format.md
          - Architecture: architecture.md
  - Examples: examples/
  - Reference: reference/

validation:
  links:
    not_found: warn
    anchors: warn

theme:
  font: false  # so that nothing is loaded from another host
  features:
    - content.code.copy
    - navigation.footer
    - navigation.indexes
    - navigation.prune
    - navigation.sections
    - navigation.tabs
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - admonition
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - literate-nav
  - mkdocstrings:
      handlers:
        python:
          paths: [build/stubs]
          options:
            allow_inspection: false
            docstring_style: google
            docstring_section_style: list
            # A class also lists the arguments that its `**kwargs` hands on.
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
