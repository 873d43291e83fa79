MODELS: dict[str, object] = {}
