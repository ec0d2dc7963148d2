site_name: Graph Engine
site_dir: build/site
use_directory_urls: false # so that it also opens from a folder
strict: true
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
extra_css: [site.css]
hooks: [docs/_site.py]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - attr_list
  - codehilite: { noclasses: true, guess_lang: false }
nav:
  - Start: [index.md, install.md, running.md]
  - Guides to using it:
      - onnx-runtime.md
      - from-cann.md
      - language-models.md
      - ray.md
      - slow-models.md
      - wrong-results.md
  - Guides to extending it:
      - tutorial.md
      - custom-operators.md
      - kernels.md
      - parser-plugins.md
      - front-ends.md
      - engines.md
  - Source models: [onnx.md, onnx-contrib.md, tensorflow.md, pytorch.md]
  - Commands: [atc.md, commands.md, ais-bench.md]
  - Libraries: [graph.md, es.md, passes.md, testing.md, verification.md, hooks.md, sessions.md, acl.md, acl-media.md]
  - Reference:
      - options.md
      - environment.md
      - errors.md
      - operators.md
      - onnx-operators.md
      - cache.md
      - file-formats.md
      - compatibility.md
      - performance.md
      - glossary.md
  - Contributors: [architecture.md, cpu-engine.md, contributing.md]
  - Python API: [] # docs/_site.py fills this in
