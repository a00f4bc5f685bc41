"""Tokenizers and random-weight models that are built offline in a fraction of a second."""

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from qa_pipeline.readers.local.devices import Device
from qa_pipeline.release.spec import ReleaseSpec

CPU = Device(kind="cpu", name="cpu", dtype="float32")

SPECIAL = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "eos_token": "[SEP]"}
WORDS = [f"w{number}" for number in range(24)]
CHAT_TEMPLATE = (
    "{% for message in messages %}{{ message.role }} {{ message.content }} [SEP] {% endfor %}"
    "{% if add_generation_prompt %}assistant{% endif %}"
    "{% if enable_thinking is not false %} think{% endif %}"
)
_VOCABULARY = [*SPECIAL.values(), "system", "user", "assistant", "think", *WORDS]

_LAYERS = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
_BERT = _LAYERS | {"intermediate_size": 32, "max_position_embeddings": 64}
_LLAMA = _BERT | {"num_key_value_heads": 1, "head_dim": 16}
_ARCHITECTURES = {
    "bert": _BERT,
    "electra": _BERT | {"embedding_size": 16},
    "roberta": _BERT | {"type_vocab_size": 1, "max_position_embeddings": 66},
    "xlm-roberta": _BERT | {"type_vocab_size": 1, "max_position_embeddings": 66},
    "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 32},
    # DeBERTa v3's settings.
    "deberta-v2": _BERT
    | {
        "relative_attention": True,
        "position_biased_input": False,
        "position_buckets": 16,
        "pos_att_type": ["p2c", "c2p"],
        "norm_rel_ebd": "layer_norm",
        "share_att_key": True,
    },
    "llama": _LLAMA,
    "mistral": _LLAMA | {"sliding_window": 16},
    "qwen2": _LLAMA,
    "qwen3": _LLAMA | {"tie_word_embeddings": True},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 64},
    "t5": {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 2, "num_heads": 2}
    | {"feed_forward_proj": "gated-gelu", "decoder_start_token_id": 0},
    "bart": {"d_model": 32, "max_position_embeddings": 64, "forced_eos_token_id": None}
    | {f"{side}_layers": 1 for side in ("encoder", "decoder")}
    | {f"{side}_ffn_dim": 32 for side in ("encoder", "decoder")},
}


def words(count, *, start=0):
    """A text of `count` tokens, which differs with `start`."""
    return " ".join(WORDS[(start + step * (start + 1)) % len(WORDS)] for step in range(count))


def word_tokenizer(*, pre_tokenizer=None):
    """One token a word."""
    tokenizer = _tokenizer(models.WordLevel(_numbered(_VOCABULARY), unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizer or pre_tokenizers.WhitespaceSplit()
    return tokenizer


def byte_tokenizer():
    """One token a byte, so that a Chinese character is three tokens and a space is one."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = _tokenizer(models.BPE(_numbered([*SPECIAL.values(), *alphabet]), []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def random_model(architecture, head):
    """A model with the head of transformers' `AutoModel{head}`."""
    import torch
    import transformers

    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(_VOCABULARY),
        pad_token_id=0,
        bos_token_id=2,
        eos_token_id=3,
        **_ARCHITECTURES[architecture],
    )
    model = getattr(transformers, f"AutoModel{head}").from_config(config)
    # With the usual small weights, a model would give one reply whatever it was asked.
    generator = torch.Generator().manual_seed(0)
    for name, weights in model.named_parameters():
        if weights.dim() > 1:
            embedding = any(part in name for part in ("embed", "shared", "wte"))
            weights.data.normal_(std=0.15 if embedding else 0.3, generator=generator)
    return model.eval()


def save_model(folder, architecture, head, *, chat_template=None):
    """Save a random model and the word tokenizer."""
    import transformers

    random_model(architecture, head).save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=word_tokenizer(), chat_template=chat_template, **SPECIAL
    ).save_pretrained(folder)
    return folder


def folder_spec(folder, reader, **keys):
    return ReleaseSpec(reader=reader, model=str(folder), revision=f"sha256:{folder.name}", **keys)


def replies(model, requests):
    """A `BatchModel`'s attempts in the order of the requests, each of which must get just one."""
    finished = sorted((pair for batch in model.run(requests) for pair in batch), key=lambda p: p[0])
    assert [position for position, _ in finished] == list(range(len(requests)))
    return [attempt for _, attempt in finished]


def _numbered(tokens):
    return {token: number for number, token in enumerate(tokens)}


def _tokenizer(model):
    tokenizer = Tokenizer(model)
    tokenizer.add_special_tokens(list(SPECIAL.values()))
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[("[CLS]", 2), ("[SEP]", 3)],
    )
    return tokenizer
