"""Importing this lets CTranslate2 convert IBM's Granite, a Llama with four constant factors."""

from typing import Any

from ctranslate2.converters.transformers import LlamaLoader, register_loader


@register_loader("GraniteConfig")
class GraniteLoader(LlamaLoader):  # type: ignore[misc]
    """Three factors go into the weights. The fourth, on the logits, changes no greedy reply."""

    architecture_name = "GraniteForCausalLM"

    def get_model_spec(self, model: Any) -> Any:
        config = model.config
        model.model.embed_tokens.weight *= config.embedding_multiplier
        for layer in model.model.layers:
            attention = layer.self_attn
            attention.q_proj.weight *= config.attention_multiplier * attention.head_dim**0.5
            attention.o_proj.weight *= config.residual_multiplier
            layer.mlp.down_proj.weight *= config.residual_multiplier
        return super().get_model_spec(model)
