"""A network in ONNX Runtime and in OpenVINO, on a CPU.

Each runtime comes in its two optimised forms, as functions from padded batches to their logits.
ONNX Runtime has no bfloat16 on x86, so it always runs in float32.
"""

import os

import numpy as np
import torch

# Both send usage data by default, and read these when they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import onnxruntime
import openvino
from onnxruntime.transformers.optimizer import optimize_model


class Logits(torch.nn.Module):
    def __init__(self, network, names):
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *inputs):
        return self.network(**dict(zip(self.names, inputs, strict=True))).logits


def onnx_runtime(network, example, _precision, scratch):
    """With all its own optimisations, and after its optimiser for transformers as well."""
    plain, fused, names = scratch / "plain.onnx", scratch / "fused.onnx", list(example)
    # The transformer optimiser finds its patterns in the attention that is written out in full.
    attention = network.config._attn_implementation
    network.set_attn_implementation("eager")
    torch.onnx.export(
        Logits(network, names).eval(),
        tuple(example.values()),
        plain,
        input_names=names,
        dynamic_axes={name: {0: "pairs", 1: "tokens"} for name in names},
        opset_version=18,
        dynamo=False,
    )
    network.set_attn_implementation(attention)
    sizes = network.config.num_attention_heads, network.config.hidden_size
    optimize_model(str(plain), "bert", *sizes).save_model_to_file(str(fused))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # once its turn is over

    def runner(path):
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        used = [each.name for each in session.get_inputs()]
        return lambda batches: [session.run(None, {n: b[n] for n in used})[0] for b in batches]

    return {"graph optimised": runner(plain), "layers fused": runner(fused)}


def open_vino(network, example, precision, _scratch):
    """With all the threads on one batch, and with a batch for each thread."""
    model = openvino.convert_model(
        Logits(network, list(example)).eval(), example_input=tuple(example.values())
    )
    threads = torch.get_num_threads()

    def runner(streams):
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if precision == torch.bfloat16 else "f32",
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": streams,
        }
        compiled = openvino.compile_model(model, "CPU", settings)
        if streams == 1:  # a queue would only add to the time of each call
            request = compiled.create_infer_request()
            return lambda batches: [request.infer([b[n] for n in example])[0] for b in batches]
        queue = openvino.AsyncInferQueue(compiled, streams)
        queue.set_callback(lambda done, out: out.append(np.copy(done.get_output_tensor().data)))

        def run(batches):
            found = [[] for _ in batches]
            for batch, out in zip(batches, found, strict=True):
                queue.start_async([batch[name] for name in example], out)
            queue.wait_all()
            return [logits for (logits,) in found]

        return run

    return {f"{count} stream{'s' * (count > 1)}": runner(count) for count in sorted({1, threads})}


RUNTIMES = {"ONNX Runtime": onnx_runtime, "OpenVINO": open_vino}
