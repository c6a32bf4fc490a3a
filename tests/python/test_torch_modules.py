"""The parallel linear layers, against the layers that they were cut from."""

import copy

import pytest
import torch
import torch._dynamo
import torch.distributed as dist
from torch import nn
from torch.testing import assert_close

from symra.nn import ColumnParallelLinear, RowParallelLinear

pytestmark = pytest.mark.pes(2)


def make_models(sequence_parallel=False, bias=True):
    torch.manual_seed(0)
    whole = nn.Sequential(nn.Linear(5, 12, bias), nn.Tanh(), nn.Linear(12, 7, bias))
    column = ColumnParallelLinear.from_linear(whole[0], sequence_parallel=sequence_parallel)
    row = RowParallelLinear.from_linear(whole[2], sequence_parallel=sequence_parallel)
    return whole, nn.Sequential(column, nn.Tanh(), row)


def check_gradients(sequence_parallel, bias=True, compile=lambda model: model):
    rank, size = dist.get_rank(), dist.get_world_size()
    whole, split = make_models(sequence_parallel, bias)

    def share(tensor):
        return tensor.chunk(size)[rank] if sequence_parallel else tensor

    input, gradient = torch.randn(6, 3, 5, requires_grad=True), torch.randn(6, 3, 7)
    own_input = share(input).detach().requires_grad_()
    expected, output = whole(input), compile(split)(own_input)
    expected.backward(gradient)
    output.backward(share(gradient))

    assert_close(output, share(expected))
    assert_close(own_input.grad, share(input.grad))
    assert_close(split[0].weight.grad, whole[0].weight.grad.chunk(size)[rank])
    assert_close(split[2].weight.grad, whole[2].weight.grad.chunk(size, 1)[rank])
    if bias:
        assert_close(split[0].bias.grad, whole[0].bias.grad.chunk(size)[rank])
        assert_close(split[2].bias.grad, whole[2].bias.grad)


@pytest.mark.pes(1, 3)
@pytest.mark.parametrize("sequence_parallel", [False, True])
def test_outputs_and_gradients(rank, sequence_parallel):
    for bias in (True, False):
        check_gradients(sequence_parallel, bias)


def test_torch_compile_takes_them_whole(rank):
    for sequence_parallel in (False, True):
        check_gradients(
            sequence_parallel, compile=lambda model: torch.compile(model, backend="aot_eager", fullgraph=True)
        )


@pytest.mark.parametrize("sequence_parallel", [False, True])
def test_a_frozen_layer_follows_its_weight(rank, sequence_parallel):
    whole, split = make_models(sequence_parallel)
    input = torch.randn(4, 5)
    share = slice(2 * rank, 2 * rank + 2) if sequence_parallel else slice(None)
    split[0].freeze()
    split[2].freeze()
    assert_close(split(input[share]), whole(input)[share])

    for model in (whole, split):
        model.load_state_dict({name: 2 * value for name, value in model.state_dict().items()})
    assert_close(split(input[share]), whole(input)[share])
    assert_close(copy.deepcopy(split)(input[share]), whole(input)[share])
    output = split.bfloat16()(input[share].bfloat16())
    assert_close(output, whole(input)[share].bfloat16(), atol=0.05, rtol=0.05)
    assert split.float()(input[share].requires_grad_()).requires_grad


def test_autocast_and_an_empty_batch(rank):
    whole, split = make_models()
    input = torch.randn(4, 5)
    with torch.autocast("cpu", torch.bfloat16):
        output = split(input)
    assert_close(output, whole(input).bfloat16(), atol=0.02, rtol=0.02)
    output.sum().backward()
    assert split[0].weight.grad.dtype == torch.float32
    assert split(input[:0]).shape == (0, 7)


def test_ranks_with_one_seed_draw_different_weights(rank):
    torch.manual_seed(0)
    weight = ColumnParallelLinear(100, 8).weight
    dist.all_gather(both := [torch.empty(4, 100) for _ in range(2)], weight)
    assert not torch.equal(*both)
    assert 0.09 < weight.abs().max() <= 0.1


def test_bad_shapes_and_groups_are_refused(rank):
    gloo = dist.new_group(backend="gloo")
    for text, call in [
        ("7 features do not divide", lambda: ColumnParallelLinear(4, 7)),
        (r"not \(\.\.\., 2\)", lambda: RowParallelLinear(4, 7)(torch.ones(3, 4))),
        (
            "3 rows do not divide",
            lambda: RowParallelLinear(4, 7, sequence_parallel=True)(torch.ones(3, 2, 2)),
        ),
        ("back end is not", lambda: RowParallelLinear(4, 4, group=gloo)),
    ]:
        with pytest.raises(ValueError, match=text):
            call()
    dist.barrier()
