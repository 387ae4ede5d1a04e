/* Every operator on small tensors, with results worked out from ONNX's specification. */
#include "model/ops/op.h"
#include "tests/model/save.h"
#include "tests/model/trial.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define UNARY(op, in, out) "input x 4:" in "; " op "; output y 4:" out
#define MS " domain=com.microsoft; "
#define ON_2X3 "input x 2x3:#; "
#define ON_LINE(length) "input x 1x1x" #length ":#; "

static const char *const cases[] = {
    /* Convolutions. The SAME rows: a dilated filter, an odd pixel, and no negative padding. */
    "input x 1x1x3x3:#; Conv x 1x1x2x2:1,0,0,2 1:10 -> y; output y 1x1x2x2:21,24,30,33",
    "input x 1x2x1x2:#; Conv x 2x1x1x1:2,3 -> y group=2; output y 1x2x1x2:2,4,9,12",
    "input x 1x1x22x27:~; Conv x 1x1x3x3:~ -> y auto_pad=SAME_UPPER dilations=[2,2];"
    "output y 1x1x22x27:",
    ON_LINE(5) "Conv x 1x1x3:1,1,1 -> y auto_pad=SAME_UPPER dilations=[2];"
               "output y 1x1x5:4,6,9,6,8",
    ON_LINE(4) "Conv x 1x1x2:1,1 -> y auto_pad=SAME_UPPER; output y 1x1x4:3,5,7,4",
    ON_LINE(4) "Conv x 1x1x2:1,1 -> y auto_pad=SAME_LOWER; output y 1x1x4:1,3,5,7",
    ON_LINE(4) "Conv x 1x1x3:1,1,1 -> y auto_pad=SAME_UPPER strides=[2]; output y 1x1x2:6,7",
    ON_LINE(4) "Conv x 1x1x3:1,1,1 -> y auto_pad=SAME_LOWER strides=[2]; output y 1x1x2:3,9",
    "input x 1x1x4x4:#; Conv x 1x1x1x1:1 -> y auto_pad=SAME_LOWER strides=[2,2];"
    "output y 1x1x2x2:1,3,9,11",
    ON_LINE(3) "Conv x 1x1x2:1,1 - -> y pads=[1,2]; output y 1x1x5:1,3,5,3,0",
    ON_LINE(3) "Conv x 1x1x2:1,1 -> y auto_pad=VALID; output y 1x1x2:3,5",
    ON_LINE(2) "ConvTranspose x 1x1x3:1,10,100 -> y strides=[2]; output y 1x1x5:1,10,102,20,200",
    ON_LINE(2) "ConvTranspose x 1x1x3:1,10,100 -> y strides=[2] auto_pad=SAME_UPPER;"
               "output y 1x1x4:1,10,102,20",
    ON_LINE(2) "ConvTranspose x 1x1x3:1,10,100 -> y strides=[2] output_shape=[4];"
               "output y 1x1x4:10,102,20,200",
    ON_LINE(2) "ConvTranspose x 1x1x3:1,10,100 -> y strides=[2] output_shape=[1,1,4];"
               "output y 1x1x4:10,102,20,200",

    /* Pools. No window starts outside the image. */
    "input x 1x1x5x5:#; MaxPool x -> y kernel_shape=[2,2] strides=[2,2] pads=[1,1,1,1] ceil_mode=1;"
    "output y 1x1x3x3:1,3,5,11,13,15,21,23,25",
    "input x 1x1x8x10:#; MaxPool x -> y kernel_shape=[3,3] strides=[4,4] ceil_mode=1;"
    "output y 1x1x2x3:23,27,30,63,67,70",
    "input x 1x1x4x4:#; MaxPool x -> y kernel_shape=[2,2] dilations=[2,2];"
    "output y 1x1x2x2:11,12,15,16",
    "input x 1x1x3:-3,-2,-4; MaxPool x -> y unused kernel_shape=[2] pads=[1,1];"
    "output y 1x1x4:-3,-2,-2,-4",
    ON_LINE(5) "AveragePool x -> y kernel_shape=[2] strides=[2] ceil_mode=1 count_include_pad=1;"
               "output y 1x1x3:1.5,3.5,5",
    ON_LINE(2) "AveragePool x -> y kernel_shape=[2] pads=[1,1]; output y 1x1x3:1,1.5,2",
    ON_LINE(2) "AveragePool x -> y kernel_shape=[2] pads=[1,1] count_include_pad=1;"
               "output y 1x1x3:0.5,1.5,1",
    "input x 1x1x3x2x2:#; AveragePool x -> y kernel_shape=[2,1,1] strides=[1,1,1];"
    "output y 1x1x2x2x2:3,4,5,6,7,8,9,10",
    "input x 1x2x2x2:#; GlobalAveragePool x -> y; output y 1x2x1x1:2.5,6.5",
    "input x 1x2x2:-1,-2,-4,-3; GlobalMaxPool x -> y; output y 1x2x1:-1,-3",

    /* Quantisation. Ties go to the even number. */
    "input x 8:.5,1.5,-.5,-1.5,300,-300,nan,inf; QuantizeLinear x :1 u8/:5 -> y;"
    "output y u8/8:5,7,5,3,255,0,0,255",
    "input x 3:-1000,2.5,1000; input s :1; QuantizeLinear x s -> y output_dtype=3;"
    "output y i8/3:-128,2,127",
    ON_2X3 "QuantizeLinear x 3:1,2,4 i8/3:-9,0,127 -> y; output y i8/2x3:-8,1,127,-5,2,127",
    ON_2X3 "QuantizeLinear x 2:.5,2 -> y axis=0; output y u8/2x3:2,4,6,2,2,3",
    ON_2X3 "QuantizeLinear x 2x2:1,.5,2,3 u8/2x2:# -> y block_size=2; output y u8/2x3:2,3,8,5,5,6",
    "input x u8/3:0,3,255; DequantizeLinear x :.5 u8/:3 -> y; output y 3:-1.5,0,126",
    "input x i8/2x2:-128,127,0,1; input s 2:1,2; input z i8/2:127,-128;"
    "DequantizeLinear x s z -> y; output y 2x2:-255,510,-127,258",
    "input x i32/2x1:100000,-7; DequantizeLinear x 2:.5,2 -> y axis=0; output y 2x1:50000,-14",
    "input x u8/1x3:#; DequantizeLinear x 1x2:2,3 -> y block_size=2; output y 1x3:2,4,9",
    ON_LINE(2) "DequantizeLinear i8/2x1x1:3,-4 2:.5,2 i8/2:1,0 -> w axis=0; Conv x w -> y;"
               "output y 1x2x2:1,2,-8,-16",

    /* Quantised operators. */
    "input x u8/1x1x3:11,14,255; QLinearConv x :.5 u8/:10 i8/2x1x2:1,1,3,-2 2:1,.25 i8/2:0,1 :1"
    " u8/:100 i32/2:0,-2 -> y pads=[1,0]; output y u8/1x2x3:100,102,224,99,98,9",
    "input x i8/1x1x2x2:#; QLinearConv x 1:1 i8/1:0 u8/1x2x1x1:129,138 :1 u8/:128 :1 i8/:-1 -> y"
    " channels_last=1" MS "output y i8/1x1x2x1:20,42",
    "input x u8/1x2:3,5; QLinearMatMul x :1 u8/:1 i8/2x2:1,2,3,-4 2:1,.5 i8/2:0,0 :2 u8/:9 -> y;"
    "output y u8/1x2:16,6",
    "input x i8/2x2:#; input w i8/2x1:1,-1; QLinearMatMul x 2:1,3 i8/2:0,9 w :1 i8/:-1 :2 i8/:0"
    " -> y; output y i8/2x1:1,-18",
    "input x u8/2x1:3,5; QGemm x :1 u8/:1 i8/2x2:1,2,3,-4 2:1,.5 i8/2:0,0 i32/2:10,20 :2 u8/:9 -> y"
    " transA=1 transB=1 alpha=2." MS "output y u8/1x2:29,14",
    "input x u8/2x1:3,5; QGemm x :2 u8/:0 i8/1x2:1,2 2:1,.5 i8/2:0,0 i32/2x1:10,20 -> y" MS
    "output y 2x2:26,16,50,30",
    "input x u8/3:1,4,255; QLinearAdd x :.5 - u8/:7 :1 u8/:5 :.5 -> y" MS "output y u8/3:5,8,255",
    "input x i8/2:-3,5; QLinearMul x :1 i8/:0 x :.5 i8/:1 :1 i8/:-9 -> y" MS "output y i8/2:-3,1",
    "input x u8/3:0,100,255; QLinearSigmoid x :1 u8/:100 :.00390625 u8/:0 -> y" MS
    "output y u8/3:0,128,255",
    "input x i8/2:-8,3; QLinearLeakyRelu x :1 - :.5 -> y alpha=.25" MS "output y i8/2:-4,6",
    "input x u8/1x2x2:7,7,7,7; QLinearSoftmax x :1 - :.01 u8/:0 -> y axis=1 opset=11" MS
    "QLinearSoftmax x :1 - :.01 u8/:0 -> z axis=1 opset=13" MS
    "output y u8/1x2x2:25,25,25,25; output z u8/1x2x2:50,50,50,50",
    "input x u8/2x2:1,3,5,9; QLinearReduceMean x :1 - :.5 -> y axes=[0] keepdims=0" MS
    "output y u8/2:6,12",
    "input x u8/1x2x1x2:1,3,5,9; QLinearGlobalAveragePool x :1 u8/:1 :1 u8/:0 -> y" MS
    "QLinearGlobalAveragePool x :1 u8/:1 :1 u8/:0 -> z channels_last=1" MS
    "output y u8/1x2x1x1:1,6; output z u8/1x1x1x2:2,5",
    "input x u8/1x1x2:14,18; QLinearAveragePool x :1 u8/:10 :1 u8/:0 -> y kernel_shape=[2]"
    " pads=[1,0] count_include_pad=1" MS "output y u8/1x1x2:2,6",
    "input x i8/1x2x2:-1,5,2,-7; NhwcMaxPool x -> y kernel_shape=[2]" MS "output y i8/1x1x2:2,5",
    "input c bool/2:1,0; QLinearWhere c u8/2:4,6 :1 u8/:0 u8/:9 :2 u8/:1 :2 u8/:1 -> y" MS
    "output y u8/2:3,9",
    "input x u8/1:6; constant z u8/:0; constant s :1; QLinearConcat s z x s z x :2 z x s u8/:1"
    " x s z x s z x s z x s z -> y axis=0" MS "output y u8/7:6,12,5,6,6,6,6",
    "input x 2:1,3; QuantizeLinear x :.5 -> q" MS "DequantizeLinear q :2 -> y" MS "output y 2:4,12",
    "input x 3:-10,1.25,117.5; DynamicQuantizeLinear x -> y s z; output y u8/3:0,22,255;"
    "output s :.5; output z u8/:20",
    "input x 2:0,0; DynamicQuantizeLinear x -> y s z; output y u8/2:0,0; output s :1; output z "
    "u8/:0",
    "input x u8/1x1x2x2:#; ConvInteger x u8/2x1x2x2:1,1,1,1,0,0,0,255 u8/:1 u8/2:0,255 -> y"
    " pads=[0,1,0,0]; output y i32/1x2x1x2:2,6,0,-765",
    "input x i8/1x1x2:-128,127; input z i8/:-100; ConvInteger x i8/1x1x2:1,-2 z -> y pads=[1,1];"
    "output y i32/1x1x3:56,-482,227",
    "input x u8/2x2:#; input z u8/2:1,3; MatMulInteger x i8/2x2:1,2,3,-128 z i8/2:0,127 -> y;"
    "output y i32/2x2:3,-255,3,-255",
    "input x i8/2:1,2; input w u8/2x2x1:#; MatMulInteger x w - u8/2x1x1:0,5 -> y;"
    "output y i32/2x1:5,-4",
    "input x u8/2x2:#; MatMulIntegerToFloat x i8/2:1,-2 2:1,2 :.5 - - 2:10,20 -> y" MS
    "output y 2:8.5,15",
    "input x 1x2:-10,117.5; DynamicQuantizeMatMul x i8/2x2:1,2,0,-1 2:1,2 - 2:1,1 -> y" MS
    "output y 1x2:-9,-274",

    /* Products. */
    ON_2X3 "Gemm x 2x3:1,0,0,0,1,1 2:10,20 -> y transB=1; output y 2x2:11,25,14,31",
    ON_2X3 "Gemm x 2x3:1,0,0,0,1,1 1:10 -> y transB=1; output y 2x2:11,15,14,21",
    ON_2X3 "Gemm x 2x3:1,0,0,0,1,1 :10 -> y transB=1 alpha=2. beta=.5; output y 2x2:7,15,13,27",
    ON_2X3 "Gemm x 2x1:1,10 3x1:1,2,3 -> y transA=1 beta=2.; output y 3x1:43,56,69",
    ON_2X3 "input b 1x3:1,1,0; input c 2x1:#; Gemm x b c -> y transB=1; output y 2x1:4,11",
    ON_2X3 "MatMul x 3:1,0,1 -> y; output y 2:4,10",
    ON_2X3 "MatMul 2:1,10 x -> y; output y 3:41,52,63",
    ON_2X3 "Einsum x 2x3:1,0,1,0,1,0 -> y equation=ij,kj->ki; output y 2x2:4,10,2,5",
    ON_2X3 "Einsum x -> y equation=ba; output y 3x2:1,4,2,5,3,6",
    ON_2X3 "Einsum 3x1:1,0,2 x -> y equation=j...,...j; output y 2:7,16",
    ON_2X3 "Einsum 2:1,10 x 3:1,1,0 -> y equation=i,ij,j->; output y :93",
    "input x i32/2x2:#; Einsum x i32/2:1,10 -> y equation=ij,k->ki; output y i32/2x2:3,7,30,70",
    "input x 2x0:; MatMul x 0x1: -> y; output y 2x1:0,0",
    ON_2X3 "Gemm x 3x1:1,1,1 1:nan -> y beta=0.; output y 2x1:6,15",
    "opset 29; input x 3:#; Gemm x 3x2:# 2:10,20 -> y transA=1; output y 2:32,48",
    "opset 29; input x 2x2x1:#; Gemm x 2x1:1,10 2x1x1:100,200 -> y transA=1;"
    "output y 2x1x1:121,243",

    /* Normalisations and attention. */
    "input x 2x2:1,5,3,-5; LayerNormalization x 2:1,2 2:10,20 -> y mean factor epsilon=0.;"
    "output y 2x2:9,22,11,18; output mean 2x1:3,-1; output factor 2x1:0.5,0.25",
    "input x 2x2:1,5,3,-5; LayerNormalization x 2x1:1,2 -> y epsilon=0.; output y 2x2:-1,1,2,-2",
    "input x 2x2:1,-1,3,5; RMSNormalization x :6 -> y axis=0 epsilon=27.; output y 2x2:1,-1,3,5",
    "input x 1x2x2:1,5,3,-5; InstanceNormalization x 2:1,2 2:10,20 -> y epsilon=0.;"
    "output y 1x2x2:9,11,22,18",
    "input x 1x4:1,5,3,-5; GroupNormalization x 4:# 4:0,0,0,10 -> y num_groups=2 epsilon=0.;"
    "output y 1x4:-1,2,3,6",
    "opset 18; input x 1x4:1,5,3,-5; GroupNormalization x 2:# 2:0,10 -> y num_groups=2 epsilon=0.;"
    "output y 1x4:-1,1,12,8",
    "input x 2x2:3,0,-4,0; LpNormalization x -> y axis=0; LpNormalization x -> z p=1;"
    "output y 2x2:0.6,0,-0.8,0; output z 2x2:1,0,-1,0",
    "input x 2x2:1,5,3,3; MeanVarianceNormalization x -> y axes=[1]; output y 2x2:-1,1,0,0",
    "input x 1x3x1:1,2,3; LRN x -> y size=2 alpha=2. beta=1. bias=3.;"
    "output y 1x3x1:0.125,0.125,0.25",
    "input x 1x1x2x1:0,0; Attention x 1x1x2x1:# 1x1x2x2:# 2x2:0,0,-inf,-inf -> y;"
    "output y 1x1x2x2:2,3,0,0",
    "input x 1x1x2x1:0,0; input m bool/2x2:1,1,0,1; Attention x 1x1x2x1:# 1x1x2x2:# m -> y;"
    "output y 1x1x2x2:2,3,3,4",
    "input x 1x1x2:0,99; Attention x 1x2x1:0,1 1x2x1:2,4 -> y q_num_heads=2 kv_num_heads=1;"
    "output y 1x1x2:3,4",

    /* Integers. 2^53 + 1 would not survive a detour through floats. */
    "input x i64/2:-9007199254740993,2; Neg x -> a; Abs x -> b; Relu x -> c;"
    "Sub a i64/2:9007199254740992,0 -> y; Sub b a -> z;"
    "output y i64/2:1,-2; output z i64/2:0,4; output c i64/2:0,2",
    "input x i32/3:-5,1,9; Clip x i32/:0 i32/1:6 -> a; Clip x - i32/:2 -> b; Clip x -> c;"
    "PRelu x i32/:3 -> d; output a i32/3:0,1,6; output b i32/3:-5,1,2; output c i32/3:-5,1,9;"
    "output d i32/3:-15,1,9",
    "input x i64/4:3,-1,2,196; Pow x i32/4:20,-3,-1,0 -> a; Pow x 4:20,3,1.5,0.5 -> b;"
    "output a i64/4:3486784401,-1,0,1; output b i64/4:3486784401,-1,2,14",
    "input x i32/1:2; input e 2:3,5; Neg e -> f; Neg f -> g; Pow x g -> y; output y i32/2:8,32",
    "input x i64/2x3:-1,-2,-4,4,5,6; ReduceSum x i64/1:0 -> a keepdims=0; ReduceMean x i64/1:1 -> "
    "b;"
    "ReduceMax x i64/1:1 -> c; output a i64/3:3,3,2; output b i64/2x1:-2,5; output c i64/2x1:-1,6",
    "input x i32/2x3:#; MatMul x i32/3:1,0,1 -> a; MatMul i32/2:1,10 x -> b;"
    "Gemm x x i32/2:1,2 -> c transB=1 alpha=2. beta=-1.;"
    "output a i32/2:4,10; output b i32/3:41,52,63; output c i32/2x2:27,62,63,152",
    "input x i64/2:#; Resize x - - i64/1:3 -> y; output y i64/3:1,1,2",

    /* What nothing uses. */
    "input x 1:2; constant odd 1:@missing; sparse s 1:1; Wibble x odd s -> a; Neg x -> y;"
    "output y 1:-2",
    "input x 1:2; Wibble x -> a; Resize x a 1:2 -> b; Pad b i64/2:1,0 a -> c mode=edge;"
    "Dropout c a -> y; output y 3:2,2,2",
    "input x 1x1x2:#; MaxPool x -> y where kernel_shape=[2]; Neg where -> z; output y 1x1x1:2",
    "opset 11; input x 1x1:2; BatchNormalization x 1:2 1:1 1:0 1:1 -> y - - - - epsilon=0.;"
    "output y 1x1:5",
    "input x 1:2; Neg x - -> y; output y 1:-2",

    /* Arithmetic. */
    ON_2X3 "Add x 2x1:10,20 -> y; output y 2x3:11,12,13,24,25,26",
    ON_2X3 "Sub :1 x -> y; output y 2x3:0,-1,-2,-3,-4,-5",
    "input x 2x1:2,3; input z 2:1,10; Mul x z -> y; output y 2x2:2,20,3,30",
    "input x 3:1,-1,0; Div x :0 -> y; output y 3:inf,-inf,nan",
    "input x i64/4:7,-7,1,-9223372036854775808; Div x i64/4:2,2,0,-1 -> y;"
    "output y i64/4:3,-3,0,-9223372036854775808",
    "input x i32/2:#; Mul x x -> a; Sub a x -> b; Add b x -> y; output y i32/2:1,4",
    "input x 3:-2,3,4; Pow x :2 -> y; Pow x i64/:3 -> z; output y 3:4,9,16; output z 3:-8,27,64",
    "input x 2:1e-39,1e-37; Mul x :1e38 -> y; output y 2:0,10", /* a denormal counts as zero */
    "input x 2:4,9; Pow x 2:0.5,-1 -> y; output y 2:2,0.111111",
    "input x 2:1,5; Sum x x :1 -> y; Sum x -> z; output y 2:3,11; output z 2:1,5",
    "input x 3:1,5,3; Max x :2 -> a; Min a :4 -> y; output y 3:2,4,3",
    "input x i64/3:1,5,3; Max x i64/:2 -> a; Min a i64/:4 -> y; output y i64/3:2,4,3",
    "input x 1x2x2:-1,1,-2,2; PRelu x 2x1:0.5,3 -> y; output y 1x2x2:-0.5,1,-6,2",
    "input x 1x2x2:#; BatchNormalization x 2:2,3 2:10,20 2:1,2 2:3,8 -> y epsilon=1.;"
    "output y 1x2x2:10,11,21,22",
    "BatchNormalization 2x2x2:1,1,0,8,3,3,0,8 2:2,3 2:10,20 2:9,9 2:9,9 -> y epsilon=0."
    " training_mode=1; output y 2x2x2:8,8,17,23,12,12,17,23",
    "opset 13; BatchNormalization 1x1x2:1,5 1:1 1:0 1:9 1:9 -> y a b c d epsilon=12.;"
    "output y 1x1x2:-.5,.5",
    "opset 7; input x 2x1x2:#; BatchNormalization x 1x2:2,3 1x2:10,20 1x2:1,2 1x2:3,8 -> y"
    " epsilon=1. spatial=0; output y 2x1x2:10,20,12,22",
    "opset 7; input x 1x2x2:#; BatchNormalization x 2:2,3 2:10,20 2:1,2 2:3,8 -> y"
    " epsilon=1. spatial=0; output y 1x2x2:10,11,21,22",

    /* Functions of one value. */
    UNARY("Relu x -> y", "-1,2,nan,inf", "0,2,nan,inf"),
    UNARY("Clip x :-1 :2 -> y", "-3,1,5,nan", "-1,1,2,nan"),
    UNARY("Clip x - :2 -> y", "-3,1,5,-inf", "-3,1,2,-inf"),
    UNARY("Clip x :3 :2 -> y", "-3,1,5,0", "2,2,2,2"),
    UNARY("opset 10; Clip x -> y min=0. max=6.", "-3,1,7,6", "0,1,6,6"),
    UNARY("LeakyRelu x -> y", "-100,2,0,nan", "-1,2,0,nan"),
    UNARY("Elu x -> y alpha=2.", "-100,2,0,-0.693147", "-2,2,0,-1"),
    UNARY("HardSigmoid x -> y", "-3,0,1,3", "0,0.5,0.7,1"),
    UNARY("HardSwish x -> y", "-4,-1.5,1.5,4", "0,-0.375,1.125,4"),
    UNARY("Sigmoid x -> y", "-1000,0,1.098612,1000", "0,0.5,0.75,1"),
    UNARY("Swish x -> y", "-1000,0,1.0986123,1000", "0,0,0.8239592,1000"),
    UNARY("Swish x -> y alpha=2.", "-1000,0,0.54930614,1000", "0,0,0.4119796,1000"),
    UNARY("Gelu x -> y", "-20,-1,2,nan", "0,-0.15865525,1.9544997,nan"),
    UNARY("Gelu x -> y approximate=tanh", "-20,-1,2,0", "0,-0.15880801,1.9545977,0"),
    UNARY("Tanh x -> y", "-1000,0,0.549306,1000", "-1,0,0.5,1"),
    UNARY("Softplus x -> y", "-200,0,1,200", "0,0.693147,1.313262,200"),
    UNARY("Exp x -> y", "-inf,0,1,1000", "0,1,2.718282,inf"),
    UNARY("Log x -> y", "0,1,2.718282,-1", "-inf,0,1,nan"),
    UNARY("Erf x -> y", "-10,0,1,10", "-1,0,0.842701,1"),
    UNARY("Sqrt x -> y", "0,4,2,-1", "0,2,1.414214,nan"),
    UNARY("Reciprocal x -> y", "2,-4,1,0", "0.5,-0.25,1,inf"),
    UNARY("Neg x -> y", "-1,2,0,inf", "1,-2,0,-inf"),
    UNARY("Abs x -> y", "-1,2,0,-inf", "1,2,0,inf"),
    UNARY("Floor x -> y", "-1.5,1.5,2,0.2", "-2,1,2,0"),
    UNARY("Ceil x -> y", "-1.5,1.5,2,0.2", "-1,2,2,1"),

    /* Reductions. Up to opset 12 a softmax flattens from its axis. */
    "opset 12; input x 2x2x2:0,0,0,0,1000,1000,1000,1000; Softmax x -> y;"
    "output y 2x2x2:.25,.25,.25,.25,.25,.25,.25,.25",
    "opset 12; input x 2x3x4:#; Sub x x -> a; Softmax a -> b; ReduceMax b -> y keepdims=0;"
    "output y :0.083333333",
    "opset 13; input x 2x3x4:#; Sub x x -> a; Softmax a -> b; ReduceMax b -> y keepdims=0;"
    "output y :0.25",
    "opset 13; input x 1x2x2:0,0,1.098612,0; Softmax x -> y axis=1; output y 1x2x2:.25,.5,.75,.5",
    "opset 11; opset 13; opset 12; input x 1x2x2:0,0,0,0; Softmax x -> y axis=1;"
    "output y 1x2x2:.5,.5,.5,.5",
    "input x 1x2:-1000,0; LogSoftmax x -> y; output y 1x2:-1000,0",
    "opset 13; " ON_2X3 "ReduceMean x -> y axes=[-1] keepdims=0; output y 2:2,5",
    ON_2X3 "ReduceMean x i64/1:0 -> y; output y 1x3:2.5,3.5,4.5",
    ON_2X3 "ReduceMean x -> y keepdims=0; output y :3.5",
    ON_2X3 "ReduceMean x -> y noop_with_empty_axes=1; output y 2x3:#",
    "input x 2x2x2:#; ReduceSum x i64/2:0,2 -> y; output y 1x2x1:14,22",
    "input x 2x0:; ReduceSum x i64/1:1 -> y; output y 2x1:0,0",
    ON_2X3 "ReduceMax x i64/1:1 -> y; output y 2x1:3,6",
    "input x bool/2x2:1,0,1,1; ReduceMin x i64/1:1 -> a; ReduceMax u8/2:7,200 -> b;"
    "ReduceMin bool/0: -> c; output a bool/2x1:0,1; output b u8/1:200; output c bool/1:1",
    ON_2X3 "ReduceMin x i64/1:1 -> a; ReduceProd x i64/1:0 -> b; ReduceSumSquare x -> c;"
           "output a 2x1:1,4; output b 1x3:4,10,18; output c 1x1:91",
    "opset 13; input x 2x2:3,-4,-5,12; ReduceL1 x -> a axes=[1]; ReduceL2 x -> b axes=[-1] "
    "keepdims=0;"
    "output a 2x1:7,17; output b 2:5,13",
    "input x i32/2x2:3,-4,-5,11; ReduceL1 x -> a; ReduceL2 x i64/1:1 -> b; ReduceMin x -> c;"
    "ReduceProd x -> d; output a i32/1x1:23; output b i32/2x1:5,12; output c i32/1x1:-5;"
    "output d i32/1x1:660",
    "input x 2:1,1.7182818; ReduceLogSum x -> y; output y 1:1",
    "input x 3x2:1000,1000,-inf,-inf,inf,0; ReduceLogSumExp x i64/1:1 -> y keepdims=0;"
    "output y 3:1000.6931,-inf,inf",
    "input x 2:-3,2; ReduceSumSquare x -> a noop_with_empty_axes=1;"
    "ReduceL2 x i64/0: -> b noop_with_empty_axes=1; output a 2:9,4; output b 2:3,2",
    "input x 0:; ReduceMin x -> a; ReduceProd x -> b; ReduceL2 x -> c; ReduceLogSumExp x -> d;"
    "output a 1:inf; output b 1:1; output c 1:0; output d 1:-inf",

    /* Shapes. */
    "input x 2x3x2:#; Reshape x i64/3:0,-1,1 -> y; output y 2x6x1:#",
    "input x 0x3:; Reshape x i64/2:3,0 -> y allowzero=1; output y 3x0:",
    "input x 1x1:7; Reshape x i64/0: -> y; output y :7",
    "input x 2x3x2:#; Flatten x -> y; Flatten x -> z axis=3; output y 2x6:#; output z 12x1:#",
    "input x 1x2x1:#; Squeeze x -> y; Squeeze x i64/1:-1 -> z; output y 2:#; output z 1x2:#",
    "opset 11; input x 1x2:#; Squeeze x -> a axes=[0]; Unsqueeze a -> y axes=[-1,1];"
    "output y 2x1x1:#",
    "input x :7; Unsqueeze x i64/1:0 -> y; output y 1:7",
    ON_2X3 "Transpose x -> y; output y 3x2:1,4,2,5,3,6",
    "input x i64/2x1x2:#; Transpose x -> y perm=[2,0,1]; output y i64/2x2x1:1,3,2,4",
    ON_2X3 "Identity x -> a; Dropout a :0.5 bool/:0 -> y mask; output y 2x3:#; output x 2x3:#",
    "input x 2x1:#; Expand x i64/3:1,1,2 -> y; output y 1x2x2:1,1,2,2",
    "input x 2x1x2:#; Tile x i64/3:1,2,2 -> y; output y 2x2x4:1,2,1,2,1,2,1,2,3,4,3,4,3,4,3,4",
    "input x i64/1x1x1x1x1x2x2x2:#; Tile x i64/8:1,1,2,2,2,2,2,2 -> a;"
    "Slice a i64/6:1,1,1,3,1,0 i64/6:2,2,2,4,3,4 i64/6:2,3,4,5,6,7 -> y;"
    "output y i64/1x1x1x1x1x1x2x4:7,8,7,8,5,6,5,6",
    "input x 2:#; Tile x i64/1:0 -> y; output y 0:",
    "input x 1x8x1x1:#; DepthToSpace x -> y blocksize=2; output y 1x2x2x2:1,3,5,7,2,4,6,8",
    "input x 1x8x1x1:#; DepthToSpace x -> y blocksize=2 mode=CRD; output y 1x2x2x2:#",
    "input x 1x2x2x2:#; SpaceToDepth x -> y blocksize=2; output y 1x8x1x1:1,5,2,6,3,7,4,8",

    /* Parts. */
    ON_2X3 "Concat x 2x0: 2x1:7,8 x -> y axis=-1; output y 2x7:1,2,3,7,1,2,3,4,5,6,8,4,5,6",
    "input x 2:#; Neg x -> a; Concat a x a -> y axis=0; output y 6:-1,-2,1,2,-1,-2; output a "
    "2:-1,-2",
    "input x 5:#; Split x -> a b num_outputs=2; output a 3:#; output b 2:4,5",
    ON_2X3 "Split x i64/3:1,0,2 -> a b c axis=1; output a 2x1:1,4; output b 2x0:;"
           "output c 2x2:2,3,5,6",
    "opset 11; input x 4:#; Split x -> a b; Split x -> - c split=[3,1]; output b 2:3,4; output c "
    "1:4",
    "opset 9; " ON_2X3 "Slice x -> y starts=[1,-2] ends=[9,9]; output y 1x2:5,6",
    ON_2X3
    "Slice x i64/1:-1 i64/1:-9223372036854775808 i64/1:1 i64/1:-2 -> y; output y 2x2:3,1,6,4",
    ON_2X3 "Slice x i32/1:2 i32/1:1 -> y; output y 0x3:",
    ON_2X3 "Gather x i64/:-1 -> y axis=1; output y 2:3,6",
    ON_2X3 "Gather x i32/2x2:2,0,-2,1 -> y axis=1; output y 2x2x2:3,1,2,2,6,4,5,5",
    "input picks i64/3:1,5,-2; Gather 2x2:# picks -> y; output y 3x2:3,4,0,0,1,2",
    "opset 10; input x 1x2:#; Pad x -> y pads=[1,0,0,1] value=9.; output y 2x3:9,9,9,1,2,9",
    "input x i64/1x3:#; Pad x i64/2:-1,1 i64/:9 i64/1:1 -> y; output y i64/1x3:2,3,9",
    "input x 3:#; Pad x i64/2:3,2 -> y mode=reflect; output y 8:2,3,2,1,2,3,2,1",
    "input x 3:#; Pad x i64/2:1,2 -> y mode=edge; output y 6:1,1,2,3,3,3",
    "input x 3:#; Pad x i64/2:1,2 -> y mode=wrap; output y 6:3,1,2,3,1,2",
    "input x 4:#; Pad x i64/2:-5,3 :7 -> y; Pad x i64/2:4,-7 -> z; output y 2:7,7; output z 1:0",
    "input x 0:; Pad x i64/2:1,1 :4 -> y; output y 2:4,4",

    /* Indices. Those called `picks` are out of range, and so must arrive at run time. */
    ON_2X3 "GatherElements x i64/2x2:2,-3,1,1 -> y axis=1; output y 2x2:3,1,5,5",
    "input x u8/3x2:#; Expand i32/2x1:2,0 i64/2:2,2 -> i; GatherElements x i -> y;"
    "output y u8/2x2:5,6,1,2",
    "input picks i64/4:3,-4,-9223372036854775808,1; GatherElements i64/3:# picks -> y;"
    "output y i64/4:0,0,0,2",
    "input x 2x2x2:#; input i i64/2x2:0,-1,1,0; GatherND x i -> y; output y 2x2:3,4,5,6",
    "input x i32/2x2x2:#; GatherND x i32/2x1:1,0 -> y batch_dims=1; output y i32/2x2:3,4,5,6",
    "input picks i64/3x2:0,3,1,2,2,-6; GatherND 2x3:# picks -> y; output y 3:0,6,0",
    ON_2X3 "ScatterND x i64/1x1:-1 1x3:7,8,9 -> a; ScatterND x i64/2x2:0,1,0,1 2:10,20 -> b"
           " reduction=add; output a 2x3:1,2,3,7,8,9; output b 2x3:1,32,3,4,5,6",
    "input x 2:#; Neg x -> a; ScatterND a i64/1x1:0 1:9 -> b; Add a b -> y; output y 2:8,-4",
    "input x 2:#; ScatterND x i64/2x0: 2x2:# -> a reduction=mul; ScatterND x i64/0x1: 0: -> b;"
    "output a 2:3,16; output b 2:#",
    "input picks i64/3x2:0,3,1,2,2,-6; ScatterND 2x3:# picks 3:7,8,9 -> y; output y "
    "2x3:1,2,3,4,5,8",
    "input x i32/3:1,5,-4; ScatterElements x i64/3:0,2,0 i32/3:7,-9,3 -> a reduction=max;"
    "ScatterElements x i64/3:0,2,0 i32/3:7,-9,3 -> b reduction=min;"
    "ScatterElements x i64/3:0,2,0 i32/3:7,-9,3 -> c reduction=mean;"
    "output a i32/3:7,5,-4; output b i32/3:1,5,-9; output c i32/3:3,5,-7",
    "input x u8/2:200,1; ScatterElements x i64/1:0 u8/1:100 -> a reduction=add;"
    "ScatterElements x i64/1:0 u8/1:100 -> b reduction=mean; output a u8/2:44,1; output b "
    "u8/2:150,1",
    "input picks i32/1x3:3,-4,1; ScatterElements 2x3:# picks 1x3:7,8,9 -> y axis=1 reduction=add;"
    "output y 2x3:1,11,3,4,5,6",
    "opset 9; " ON_2X3 "Scatter x i64/1x2:1,0 1x2:7,8 -> y; output y 2x3:1,8,3,7,5,6",
    "input x 2x3:2,2,1,0,nan,inf; ArgMax x -> a axis=1; ArgMin x -> b keepdims=0;"
    "ArgMax x -> c axis=-1 select_last_index=1; output a i64/2x1:0,1; output b i64/3:1,0,0;"
    "output c i64/2x1:1,1",
    "input x i8/3:-1,-7,3; ArgMin x -> y keepdims=0; TopK x i64/1:2 -> v i;"
    "output y i64/:1; output v i8/2:3,-1",
    "input x 5:1,4,0,4,-0; TopK x i64/1:4 -> a b; TopK x i64/1:2 -> c d largest=0; TopK x i64/1:0 "
    "-> e f;"
    "output a 4:4,4,1,0; output b i64/4:1,3,0,2; output d i64/2:2,4; output f i64/0:",
    "opset 9; input x i64/2x2:9007199254740992,1,9007199254740993,0; TopK x -> v i k=1 axis=0;"
    "output i i64/1x2:1,0",
    ON_2X3
    "CumSum x i64/:1 -> a; CumSum x i32/:-2 -> b reverse=1; CumSum x i64/:1 -> c exclusive=1"
    " reverse=1; output a 2x3:1,3,6,4,9,15; output b 2x3:5,7,9,4,5,6; output c 2x3:5,3,0,11,6,0",
    "input x i32/3:2147483647,1,2; CumSum x i64/:0 -> y exclusive=1;"
    "output y i32/3:0,2147483647,-2147483648",

    /* Sampling. A point that is NaN or far away is padding. */
    "input x 1x2x3:2,0,1,0,4,0; AffineGrid x i64/4:1,9,2,2 -> y;"
    "output y 1x2x2x2:0,-2,2,-2,0,2,2,2",
    "input x 1x3x4:1,0,0,0,0,1,0,5,0,0,2,0; AffineGrid x i64/5:1,1,2,1,2 -> y align_corners=1;"
    "output y 1x2x1x2x3:-1,5,-2,1,5,-2,-1,5,2,1,5,2",
    "opset 16; input x 1x1x2x2:#; GridSample x 1x1x3x2:0,0,-1,-1,0.5,-0.5 -> y mode=bilinear;"
    "output y 1x1x1x3:2.5,0.25,2",
    ON_LINE(3) "input g 1x4x1:-0.5,0.5,2,-9; GridSample x g -> y mode=nearest align_corners=1"
               " padding_mode=border; output y 1x1x4:1,3,3,1",
    ON_LINE(3) "GridSample x 1x3x1:1.5,-3,4.5 -> y align_corners=1 padding_mode=reflection;"
               "output y 1x1x3:2.5,3,2.5",
    "input x 1x1x4:0,1,0,0; GridSample x 1x1x1:0 -> y mode=cubic; output y 1x1x1:0.59375",
    "input x 1x1x2x2x2:#; GridSample x 1x1x1x2x3:0,0,0,1,-1,1 -> y align_corners=1;"
    "output y 1x1x1x1x2:4.5,6",
    "input x 1x1x2:inf,2; input g 1x4x1:nan,inf,-1e30,3e9; GridSample x g -> a mode=cubic;"
    "GridSample x g -> b mode=nearest padding_mode=border; GridSample x g -> c "
    "padding_mode=reflection;"
    "output a 1x1x4:0,0,0,0; output b 1x1x4:inf,2,inf,2; output c 1x1x4:",

    "input x 2:1,3; input s 2:2,5; LayerNormalization x s -> a epsilon=0.; Identity a -> y;"
    "output y 2:-2,5",

    /* Branches and functions; control_flow.c has more. */
    "input x 2:1,-2 N; function Leaky a -> b slope=0.5; LeakyRelu a -> b alpha=@slope; end;"
    "function Pick c a unused -> b; graph t; Leaky a -> r slope=@s; output r; end;"
    "graph e; Add a :1 -> r; output r; end; If c -> b then_branch=%t else_branch=%e; end;"
    "Size x -> n; Less n i64/:4 -> c; Pick c x -> y s=3.; output y 2:1,-6",
    "input x 1:2; graph t; Neg x -> a; output a; end; graph e; output x; end;"
    " If bool/:1 -> y then_branch=%t else_branch=%e; output y 1:-2",

    /* Resizing. */
    "input x 1x2:#; Resize x - 2:2,2 -> y; output y 2x4:1,1,2,2,1,1,2,2",
    "input x 4:#; Resize x - - i64/1:2 -> y; output y 2:1,3",
    "input x 4:#; Resize x 0: 0: i64/1:2 -> y nearest_mode=round_prefer_ceil; output y 2:2,4",
    /* Ties that single precision misses by one bit. */
    "input x 28:#; Resize x - - i64/1:2 -> y nearest_mode=round_prefer_ceil; output y 2:8,22",
    "input x 14:#; Resize x - - i64/1:19 -> y;"
    "output y 19:1,2,2,3,4,5,5,6,7,7,8,9,10,10,11,12,13,13,14",
    "input x 2:#; Resize x - 1:2.5 -> y nearest_mode=ceil "
    "coordinate_transformation_mode=asymmetric;"
    "output y 5:1,2,2,2,2",
    "input x 2:#; Resize x - 1:2 -> y mode=linear; output y 4:1,1.25,1.75,2",
    "input x 2:1,4; Resize x - - i64/1:4 -> y mode=linear"
    " coordinate_transformation_mode=align_corners; output y 4:#",
    "input x 3:#; Resize x - - i64/1:1 -> y mode=linear"
    " coordinate_transformation_mode=pytorch_half_pixel; output y 1:1",
    "input x 4:#; Resize x - 1:0.5 -> y mode=linear antialias=1; output y 2:1.625,3.375",
    "input x 4:0,1,0,0; Resize x - - i64/1:1 -> y mode=cubic; output y 1:0.59375",
    "input x 1x2x4:#; Resize x - - i64/2:1,4 -> y axes=[1,2] keep_aspect_ratio_policy=not_larger"
    " mode=linear; output y 1x1x2:3.5,5.5",
    "opset 10; input x 2:#; Resize x 1:2 -> y mode=linear; output y 4:1,1.5,2,2",
    "opset 7; input x 2:#; Upsample x -> y scales=[1.5]; output y 3:1,1,2",

    /* More functions of one value. */
    "input x 2:-1,2; Selu x -> y; Selu x -> z alpha=2. gamma=3.; output y 2:-1.1113307,2.101402;"
    "output z 2:-3.7927234,6",
    "input x 2:-1,2; Celu x -> y alpha=2.; output y 2:-.78693868,2",
    "input x 3:-3,0,1; Softsign x -> y; output y 3:-.75,0,.5",
    "input x 3:1,1.5,nan; ThresholdedRelu x -> y; output y 3:0,1.5,nan",
    "input x 4:-3,-1,1,2; Shrink x -> y lambd=1. bias=.5; output y 4:-2.5,0,0,1.5",
    "input x 6:-2.5,-1.5,.5,1.5,2.6,nan; Round x -> y; output y 6:-2,-2,0,2,3,nan",
    "input x 4:-inf,0,.1,nan; Sign x -> y; output y 4:-1,0,1,nan",
    "input x i8/3:-128,0,9; input u u8/2:0,200; Sign x -> y; Sign u -> v; Abs u -> w;"
    "output y i8/3:-1,0,1; output v u8/2:0,1; output w u8/2:0,200",
    "input x 3:-2,0,1; Mish x -> y; output y 3:-0.25250148,0,0.86509839",
    "input x 2:-0.5,0.25; Sin x -> y; output y 2:-0.47942554,0.24740396",
    "input x 2:-0.5,0.25; Cos x -> y; output y 2:0.87758256,0.96891242",
    "input x 2:-0.5,0.25; Tan x -> y; output y 2:-0.54630249,0.25534192",
    "input x 2:-0.5,0.25; Asin x -> y; output y 2:-0.52359878,0.25268026",
    "input x 2:-0.5,0.25; Acos x -> y; output y 2:2.0943951,1.3181161",
    "input x 2:-0.5,0.25; Atan x -> y; output y 2:-0.46364761,0.24497866",
    "input x 2:-0.5,0.25; Sinh x -> y; output y 2:-0.52109531,0.25261232",
    "input x 2:-0.5,0.25; Cosh x -> y; output y 2:1.127626,1.0314131",
    "input x 2:-0.5,0.25; Atanh x -> y; output y 2:-0.54930614,0.25541281",
    "input x 2:-1e+30,0.5; Asinh x -> y; output y 2:-69.7707,0.48121183",
    "input x 2:1e+30,2; Acosh x -> y; output y 2:69.7707,1.3169579",
    "input x 2:1e-8,1; Expm1 x -> y; Log1p x -> z; output y 2:1e-8,1.7182818; output z "
    "2:1e-8,.6931472",

    /* Remainders, means, comparisons and logic. */
    "input x i32/5:-7,7,-7,7,5; input d i32/5:3,-3,-3,0,-1; Mod x d -> y; Mod x d -> z fmod=1;"
    "output y i32/5:2,-2,-1,0,0; output z i32/5:-1,1,-1,0,0",
    "input x 4:-7.5,7.5,-1,1; input d 4:2,-2,inf,0; Mod x d -> y; Mod x d -> z fmod=1;"
    "output y 4:.5,-.5,inf,nan; output z 4:-1.5,1.5,-1,nan",
    "input x 2:1,4; Mean x :2 2:0,6 -> y; Mean x -> z; output y 2:1,4; output z 2:1,4",
    "input x 4:1,2,3,nan; Equal x :2 -> a; Less x :2 -> b; LessOrEqual x :2 -> c;"
    "Greater x :2 -> d; GreaterOrEqual x :2 -> e; output a bool/4:0,1,0,0; output b bool/4:1,0,0,0;"
    "output c bool/4:1,1,0,0; output d bool/4:0,0,1,0; output e bool/4:0,1,1,0",
    "input x i64/2:9007199254740993,9007199254740992; Greater x i64/:9007199254740992 -> y;"
    "output y bool/2:1,0",
    "input x 4:-inf,1,inf,nan; IsNaN x -> a; IsInf x -> b; IsInf x -> c detect_negative=0;"
    "IsInf x -> d detect_positive=0; IsInf x -> e detect_positive=0 detect_negative=0;"
    "output a bool/4:0,0,0,1; output b bool/4:1,0,1,0; output c bool/4:0,0,1,0;"
    "output d bool/4:1,0,0,0; output e bool/4:0,0,0,0",
    "input p bool/2x1:0,2; input q bool/2:0,1; And p q -> a; Or p q -> b; Xor p q -> c; Not p -> d;"
    "output a bool/2x2:0,0,0,1; output b bool/2x2:0,1,1,1; output c bool/2x2:0,1,1,0;"
    "output d bool/2x1:1,0",
    "input x i8/2:-6,12; BitwiseAnd x i8/:10 -> a; BitwiseOr x i8/:1 -> b; BitwiseNot x -> c;"
    "output a i8/2:10,8; output b i8/2:-5,13; output c i8/2:5,-13",
    "input x i8/2:-6,12; BitwiseXor x i8/:4 -> y; output y i8/2:-2,8",
    "input n i8/4:1,5,8,-1; BitShift i8/:-6 n -> y direction=LEFT;"
    "BitShift i8/:-6 n -> z direction=RIGHT; output y i8/4:-12,64,0,0; output z i8/4:-3,-1,-1,-1",
    "input c bool/2x1:1,0; input x 3:1,2,nan; Where c x :-inf -> y;"
    "output y 2x3:1,2,nan,-inf,-inf,-inf",
    "input x 1x2:1,2; constant s i64/2:2,-1; Equal s i64/:-1 -> open; Where open i64/2:1,1 s -> t;"
    "Expand x t -> y; output y 2x2:1,2,1,2",

    /* Bytes and float16. */
    "input x u8/2:200,3; Add x u8/:100 -> a; Sub x u8/:4 -> b; Mul x x -> c; Div x u8/:2 -> d;"
    "Clip x u8/:5 u8/:150 -> e; output a u8/2:44,103; output b u8/2:196,255; output c u8/2:64,9;"
    "output d u8/2:100,1; output e u8/2:150,5",
    "input x i8/2:-128,5; Neg x -> a; Relu x -> b; Min x i8!/:0 -> c; output a i8/2:-128,-5;"
    "output b i8/2:0,5; output c i8/2:-128,0",
    "input x i8/1x1x3:-128,-7,127; MaxPool x -> y kernel_shape=[2] pads=[1,0];"
    "output y i8/1x1x3:-128,-7,127",
    "input x u8/2:0,255; Resize x - 1:2 -> y mode=linear; Resize x - 1:2 -> z mode=cubic;"
    "Resize x - 1:1.5 -> w; output y u8/4:0,64,191,255; output z u8/4:0,58,197,255;"
    "output w u8/3:0,0,255",
    "input x u8/2:1,2; Pad x i64/2:1,2 u8/:9 -> y; Concat x y -> z axis=0;"
    "output z u8/7:1,2,9,1,2,9,9",
    "input x 5:-1.5,300,nan,.25,1e30; Cast x -> a to=2; Cast x -> b to=3; Cast x -> c to=9;"
    "output a u8/5:255,44,0,0,255; output b i8/5:-1,44,0,0,-1; output c bool/5:1,1,1,1,1",
    "input x 3:2049,2051,65520; Cast x -> h to=10; Cast h -> y to=1; output y 3:2048,2052,inf",
    "input x f16/2:0x3C00,0xC100; Mul x f16!/:0x4000 -> y; Cast x -> z to=1; Less x x -> w;"
    "output y f16/2:0x4000,0xC500; output z 2:1,-2.5; output w bool/2:0,0",
    "input x 2:1.5,-2; input h f16/:0; CastLike x h -> y; CastLike x i8/:0 -> z;"
    "output y f16/2:0x3E00,0xC000; output z i8/2:1,-2",

    /* Constants and casts. */
    "Constant -> a value=i32/2:4,5; Constant -> b value_float=1.5; Constant -> c value_ints=[1,2];"
    "output a i32/2:4,5; output b :1.5; output c i64/2:1,2",
    "ConstantOfShape i64/2:1,2 -> a; ConstantOfShape i64/1:2 -> b value=i64/1:7;"
    "output a 1x2:0,0; output b i64/2:7,7",
    "Range :1 :2.1 :.5 -> a; Range i32/:10 i32/:4 i32/:-3 -> b; Range i64/:3 i64/:1 i64/:1 -> c;"
    "output a 3:1,1.5,2; output b i32/2:10,7; output c i64/0:",
    "input x 2x3x4:~; Shape x -> a; Shape x -> b start=1 end=-1; Size x -> c;"
    "output a i64/3:2,3,4; output b i64/1:3; output c i64/:24",
    "input x 4:-1.9,2.9,nan,1e30; Cast x -> y to=7; output y i64/4:-1,2,0,9223372036854775807",
    "input x i64/2:-1,2; Cast x -> a to=6; Cast a -> y to=1; output y 2:-1,2",
    "Cast f16/4:0x3C00,0xC100,0x7C00,0 -> a to=1; Cast i8!/2:-2,3 -> b to=1; Cast u8/1:200 -> c "
    "to=7;"
    "Cast f64!/1:1.5 -> d to=1; output a 4:1,-2.5,inf,0; output b 2:-2,3; output c i64/1:200;"
    "output d 1:1.5",
    "Identity f64/3:16777217,2.99999999,-1e300 -> a; Cast a -> y to=7;"
    "output y i64/3:16777217,2,-9223372036854775808",
    "Transpose f64/2x1:16777217,1 -> a; Concat a f64/1x1:5 -> b axis=1;"
    "Gather b i64/2:2,0 -> c axis=1; Cast c -> y to=6; output y i32/1x2:5,16777217",
    "Cast u32!/1:4294967295 -> a to=7; Cast u64/1:18446744073709551615 -> b to=1;"
    "Cast bf16/1:0xC020 -> c to=1; Cast e4m3/4:0x7E,0x7F,0x81,0x38 -> d to=1;"
    "Cast i4/3:0xF7,0x08 -> e to=6; Cast i4!/3:0xF7,0x08 -> f to=6; output a i64/1:4294967295;"
    "output b 1:18446744073709551616; output c 1:-2.5; output d 4:448,nan,-0.001953125,1;"
    "output e i32/3:7,-1,-8; output f i32/3:7,-1,-8",
    "Cast 3:2049,2051,65520 -> a to=10; Cast a -> y to=7; Cast i32/2:300,0 -> b to=2;"
    "Cast b -> c to=6; Cast b -> d to=9; Cast d -> e to=6; Sub y i64/3:0,0,9223372036854775807 -> "
    "z;"
    "output z i64/3:2048,2052,0; output c i32/2:44,0; output e i32/2:1,0",
    "input x 2:4,9; Pow x f64/:0.5 -> y; Pow x u8/:3 -> z; output y 2:2,3; output z 2:64,729",
    "Identity f32!/2:1,2 -> a; Identity i64!/2:-1,2 -> b; output a 2:1,2; output b i64/2:-1,2",
};

static void each_case_gives_its_result(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_text(cases[i]);
    }
}

/* With constants for inputs, the same nodes are folded while loading. */
static void each_case_folds_to_its_result(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (strstr(cases[i], "picks")) {
            continue; /* an index out of range is an error when it is a constant */
        }
        char text[1024] = "";
        const char *rest = cases[i];
        for (const char *input; (input = strstr(rest, "input ")); rest = input + strlen("input")) {
            const size_t used = strlen(text);
            snprintf(text + used, sizeof text - used, "%.*sconstant", (int)(input - rest), rest);
        }
        strncat(text, rest, sizeof text - strlen(text) - 1);
        check_text(text);
    }
}

/* floor(i * size / out_size), which single precision misses for many pairs of sizes. */
static void nearest_resizing_to_given_sizes_is_exact(void **state) {
    (void)state;
    for (size_t size = 1; size <= 48; size++) {
        for (size_t out_size = 1; out_size <= 96; out_size++) {
            struct text_model text =
                text_model("input x %zu:#; Resize x - - i64/1:%zu -> y nearest_mode=floor"
                           " coordinate_transformation_mode=asymmetric; output y",
                           size, out_size);
            convoy_model *model;
            assert_ok(load_text_model(&text, NULL, &model));
            struct tensors outputs = run_model(model, &text.inputs);
            for (size_t i = 0; i < out_size; i++) {
                assert_int_equal((size_t)element_at(&outputs.at[0], i), 1 + i * size / out_size);
            }
            release_outputs(&outputs);
            convoy_model_destroy(model);
            release_text_model(&text);
        }
    }
}

static void every_operator_has_a_case_and_is_documented(void **state) {
    (void)state;
    static char manual[1 << 15];
    FILE *file = fopen(SOURCE_DIR "/docs/operators.md", "r");
    assert_non_null(file);
    assert_in_range(fread(manual, 1, sizeof manual, file), 1, sizeof manual - 1);
    fclose(file);
    for (size_t i = 0; convoy_op_at(i); i++) {
        char word[64];
        snprintf(word, sizeof word, "`%s`", convoy_op_at(i)->name);
        assert_contains(manual, word);
        snprintf(word, sizeof word, " %s ", convoy_op_at(i)->name);
        bool covered = false;
        for (size_t j = 0; j < COUNT_OF(cases); j++) {
            covered |= strstr(cases[j], word) || strstr(cases[j], word + 1) == cases[j];
        }
        if (!covered) {
            fail_msg("no case runs%s", word);
        }
    }
}

static bool save_cases(const char *folder) {
    bool saved = true;
    for (size_t i = 0; saved && i < COUNT_OF(cases); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/case_%zu.onnx", folder, i);
        saved = save_text_model(path, cases[i]);
    }
    return saved;
}

/* Given a folder, it only saves the cases there, as seeds for the ONNX fuzzer. Given --list, it
 * only prints them, for the test of standalone code. */
int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            puts(cases[i]);
        }
        return 0;
    }
    if (argc > 1) {
        return !save_cases(argv[1]);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_case_gives_its_result),
        cmocka_unit_test(each_case_folds_to_its_result),
        cmocka_unit_test(nearest_resizing_to_given_sizes_is_exact),
        cmocka_unit_test(every_operator_has_a_case_and_is_documented),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
