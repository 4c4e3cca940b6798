"""The models that `SGLANG_EXTERNAL_MODEL_PACKAGE` adds to SGLang."""
