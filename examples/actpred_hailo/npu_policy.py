"""The policy of ../actpred, with the same weights and answers, in the form that Hailo's compiler takes."""

from policy import ActionPolicy
from torch import Tensor, cat, nn
from torch.nn.functional import avg_pool2d, linear


def attend(attention: nn.MultiheadAttention, tokens: Tensor) -> Tensor:
    """Head by head, since packing the heads takes a fifth dimension. Tokens stay [1, 1, S, d]."""
    width = attention.head_dim
    weights, biases = attention.in_proj_weight.split(width), attention.in_proj_bias.split(width)
    heads = []
    for head in range(attention.num_heads):
        parts = range(head, len(weights), attention.num_heads)
        query, key, value = (linear(tokens, weights[part], biases[part]) for part in parts)
        heads.append((query @ key.transpose(2, 3) * width**-0.5).softmax(3) @ value)
    return attention.out_proj(cat(heads, 3))


class NpuPolicy(nn.Module):
    """Five inputs of four dimensions. The learned token is one, as the compiler garbles such a constant."""

    def __init__(self, policy: ActionPolicy) -> None:
        super().__init__()
        self.policy = policy

    def encode(self, frame: Tensor) -> Tensor:
        *layers, _pool, _flatten, project = self.policy.backbone
        planes = frame.permute(0, 3, 1, 2)
        for layer in layers:
            planes = layer(planes)
        return project(avg_pool2d(planes, planes.shape[2:]).permute(0, 2, 3, 1))

    def forward(
        self, frame0: Tensor, frame1: Tensor, frame2: Tensor, action_history: Tensor, pred_token: Tensor
    ) -> Tensor:
        frames = [self.encode(frame) for frame in (frame0, frame1, frame2)]
        tokens = cat([*frames, self.policy.embed_action(action_history), pred_token], 2)
        tokens = tokens + self.policy.position
        for layer in self.policy.encoder:
            tokens = tokens + attend(layer.self_attn, layer.norm1(tokens))
            tokens = tokens + layer.linear2(layer.linear1(layer.norm2(tokens)).relu())
        return self.policy.head(tokens[:, :, -1:])
