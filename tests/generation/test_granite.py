import pytest


def test_a_converted_granite_writes_what_the_original_does(tmp_path):
    ctranslate2 = pytest.importorskip("ctranslate2")
    import torch
    from transformers import GraniteConfig, GraniteForCausalLM

    from qa_pipeline.generation.granite import GraniteLoader

    torch.manual_seed(0)
    config = GraniteConfig(
        vocab_size=64,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.5,
        eos_token_id=None,
        embedding_multiplier=3,
        attention_multiplier=0.05,
        residual_multiplier=0.22,
        logits_scaling=8,
    )
    model, prompt = GraniteForCausalLM(config).eval().requires_grad_(False), [5, 9, 33, 17]
    expected = model.generate(torch.tensor([prompt]), max_new_tokens=20)[0, 4:].tolist()
    spec = GraniteLoader().get_model_spec(model)
    spec.register_vocabulary(["<unk>", "<s>", "</s>", *map(str, range(3, 64))])
    spec.validate()
    spec.optimize()
    spec.save(str(tmp_path))
    [found] = ctranslate2.Generator(str(tmp_path)).generate_batch(
        [list(map(str, prompt))], max_length=20, end_token=[], include_prompt_in_result=False
    )
    assert found.sequences_ids[0] == expected
    assert len(set(expected)) > 5
