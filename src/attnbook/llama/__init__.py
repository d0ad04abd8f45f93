"""Published checkpoints in the style of Llama, opened as our own `LanguageModel`."""
