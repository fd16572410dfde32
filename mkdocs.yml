# `make docs` links the pages into build/docs-source, so that those at the root are part of the site.
site_name: headrace
docs_dir: build/docs-source
site_dir: build/docs
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: material
  font: false
markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            allow_inspection: false
            extensions: [tools/runtime_docstrings.py]
            heading_level: 3
            inherited_members: true
            filters: ["!^_", "!^(count|index|get|keys)$"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - README.md
  - docs/install.md
  - Guides:
      - docs/guides/reading.md
      - docs/guides/report.md
      - docs/guides/loader.md
      - docs/guides/views.md
      - docs/guides/sequences.md
      - docs/guides/images.md
      - docs/guides/fine-tuning.md
      - docs/guides/pretraining.md
      - docs/guides/robot-policy.md
      - docs/guides/clicks.md
      - docs/guides/training.md
      - docs/guides/lightning.md
      - docs/guides/transformers.md
      - docs/guides/jax.md
      - docs/guides/large-jobs.md
      - docs/guides/remote.md
      - docs/guides/clusters.md
      - docs/guides/gpu.md
      - docs/guides/writing.md
      - docs/guides/checking.md
      - docs/guides/arrow.md
      - docs/guides/compression.md
  - Reference:
      - docs/reference/api.md
      - docs/reference/types.md
      - docs/reference/cli.md
      - docs/reference/cpp.md
      - docs/reference/varlen-array.md
      - docs/reference/limits.md
  - Formats:
      - docs/formats/parquet-json.md
      - docs/formats/huggingface.md
      - docs/formats/webdataset.md
      - docs/formats/tfrecord.md
      - docs/formats/arrayrecord.md
      - docs/formats/recordio.md
      - docs/formats/megatron.md
      - docs/formats/tokens.md
      - docs/formats/nd4j.md
      - docs/formats/nvcomp.md
  - docs/benchmarks.md
  - Internals:
      - docs/internals/architecture.md
      - docs/internals/pack-format.md
      - docs/internals/codec-format.md
      - docs/internals/replacing.md
      - docs/internals/reliability.md
      - CONTRIBUTING.md
