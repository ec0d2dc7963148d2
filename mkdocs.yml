site_name: Graph Engine
site_dir: build/site
use_directory_urls: false # so that it also opens from a folder
strict: true
theme:
  name: readthedocs
  highlightjs: false
hooks: [docs/_site.py]
exclude_docs: "*.py*"
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_source: false
            show_if_no_docstring: true
            show_signature_annotations: true
            show_root_toc_entry: false
            filters: ["!^_"]
nav:
  - index.md
  - Start: [install.md, running.md, cache.md, language-models.md, slow-models.md, onnx.md, tensorflow.md, pytorch.md, onnx-runtime.md, ray.md, from-cann.md]
  - Passes: [tutorial.md, passes.md, testing.md, verification.md]
  - Extending: [custom-operators.md, kernels.md, engines.md, hooks.md]
  - Interfaces: [atc.md, commands.md, graph.md, es.md, sessions.md, acl.md, acl-media.md, ais-bench.md]
  - Reference: [options.md, environment.md, errors.md, operators.md, onnx-operators.md, file-formats.md, compatibility.md, glossary.md]
  - Project: [performance.md, architecture.md, cpu-engine.md, contributing.md]
