"""A small model for each operator that `cpu` runs, and for the patterns that it fuses."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

# The input is x, [1, 4, 6, 6]. A name such as w4x4x3x3 is a weight of that shape.
BODIES = """
y = Conv <pads=[1,1,1,1], strides=[1,1], dilations=[1,1], group=1, kernel_shape=[3,3]> (x, w4x4x3x3, w4)
y = Conv <group=4, auto_pad="SAME_UPPER", strides=[2,2]> (x, w4x1x3x3)
a = Conv (x, w4x4x1x1); b = BatchNormalization <epsilon=0.1> (a, w4, w4, w4, w4); c = Add (b, x); y = Relu (c)
p = Constant <value_ints=[0,0,1,1,0,0,1,1]> (); a = Pad (x, p); b = Conv (a, w2x4x3x3); c = Sigmoid (b); y = Mul (b, c)
y = ConvTranspose <strides=[2,2], pads=[0,0,0,0], output_padding=[1,1], dilations=[1,1], group=1> (x, w4x2x2x2, w2)
y = ConvTranspose <strides=[2,2], output_shape=[12,12]> (x, w4x2x3x3)
s = Constant <value_ints=[1,4,-1]> (); a = Reshape (x, s); b = Conv <pads=[1,1]> (a, w2x4x3); y = MaxPool <kernel_shape=[2]> (b)
y = MaxPool <kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], dilations=[1,1], ceil_mode=1> (x)
y = AveragePool <kernel_shape=[2,2], strides=[2,2], pads=[0,0,1,1], count_include_pad=1, ceil_mode=0> (x)
a = GlobalAveragePool (x); b = Flatten <axis=1> (a); c = Gemm <transB=1, transA=0, alpha=2.0> (b, w3x4, w3); y = Softmax <axis=1> (c)
a = GlobalMaxPool (x); b = HardSigmoid <alpha=0.2> (a); y = Mul (x, b)
a = Transpose <perm=[0,1,3,2]> (x); b = MatMul (x, a); c = MatMul (b, w6x2); y = Add (c, w2)
s = Constant <value_floats=[1.0,1.0,2.0,2.0]> (); y = Resize <mode="linear", coordinate_transformation_mode="half_pixel"> (x, , s)
s = Constant <value_ints=[9,4]> (); y = Resize <mode="nearest", nearest_mode="floor", axes=[2,3]> (x, , , s)
a = LayerNormalization <axis=-1> (x, w6, w6); y = InstanceNormalization (a, w4, w4)
s = Constant <value_ints=[1,3]> (); a = ReduceMean <keepdims=1> (x, s); b = ReduceL2 (x, s); y = Div (a, b)
a = ReduceMax <keepdims=0> (x); y = Sub (x, a)
a = PRelu (x, w4x1x1); b = Clip (a, w1, w1); c = Elu (b); d = LeakyRelu (c); y = Sum (d, x, a)
e = Constant <value_float=2.0> (); a = Pow (x, e); b = Erf (a); c = Min (a, b, w6); y = Sqrt (c)
s = Constant <value_ints=[1,3]> (); a, b = Split <axis=1> (x, s); y = Concat <axis=1> (b, a, x)
a, b = Split <axis=2, num_outputs=2> (x); y = Max (a, b)
s = Constant <value_ints=[5,0]> (); e = Constant <value_ints=[0,9]> (); a = Constant <value_ints=[2,3]> (); t = Constant <value_ints=[-2,2]> (); y = Slice (x, s, e, a, t)
s = Constant <value_ints=[0]> (); a = Squeeze (x, s); b = Unsqueeze (a, s); t = Constant <value_ints=[2,4,6,6]> (); y = Expand (b, t)
s = Constant <value_ints=[1,2,1,2]> (); y = Tile (x, s)
s = Constant <value_ints=[3,0,-1]> (); a = Gather <axis=1> (x, s); t = Constant <value_int=1> (); y = Gather <axis=2> (a, t)
p = Constant <value_ints=[1,2,-1,0]> (); a = Constant <value_ints=[2,3]> (); y = Pad <mode="reflect"> (x, p, , a)
a = DepthToSpace <blocksize=2, mode="CRD"> (x); y = SpaceToDepth <blocksize=3> (a)
s = Constant <value_float=0.1> (); z = Constant <value=uint8 {3}> (); q = QuantizeLinear (x, s, z); d = DequantizeLinear (q, s, z); k = Constant <value=int8[2,4,1,1] {1,2,3,4,5,6,7,8}> (); v = DequantizeLinear <axis=0> (k, w2); y = Conv (d, v)
a = Cast <to=10> (x); b = Tanh (a); y = Cast <to=1> (b)
s = Shape <start=0> (x); i = Constant <value_ints=[2]> (); h = Gather (s, i); d = Div (h, i); m = Mul (d, i); n = Constant <value_ints=[-1]> (); t = Concat <axis=0> (m, n); y = Reshape (x, t)
s = Shape (x); a = ConstantOfShape <value=float[1] {2}> (s); b = Identity (a); c = Dropout (x); y = Add (b, c)
a = Constant <value_float=0.0> (); b = Constant <value_float=6.0> (); c = Constant <value_float=1.0> (); r = Range (a, b, c); y = Mul (x, r)
c = Constant <value=bool {1}> (); y = If (c) <then_branch=a () => (float t) {t = Relu (x)}, else_branch=b () => (float e) {e = Neg (x)}>
"""  # noqa: E501


def operator_models():
    for body in BODIES.strip().splitlines():
        model = onnx.parser.parse_model(
            '<ir_version: 8, opset_import: ["": 18]> seed (float[N,4,6,6] x) => (float y) {'
            + body.replace(";", "\n")
            + "}"
        )
        for name in {name for node in model.graph.node for name in node.input if name.startswith("w")}:
            shape = [int(length) for length in name[1:].split("x")]
            model.graph.initializer.append(numpy_helper.from_array(np.ones(shape, np.float32), name))
        model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None))
        yield model.SerializeToString()
