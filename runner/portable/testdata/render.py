"""Reads an exported pipeline with Beam's Python SDK, prints the names of its
transforms, and draws it: render.py PIPELINE DRAWING.dot"""

import sys

import apache_beam as beam
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners import render
from google.protobuf import json_format

source, drawing = sys.argv[1:]
proto = beam_runner_api_pb2.Pipeline()
with open(source, "rb") as f:
    if source.endswith(".json"):
        json_format.Parse(f.read(), proto)
    else:
        proto.ParseFromString(f.read())


class Names(beam.pipeline.PipelineVisitor):
    def enter_composite_transform(self, node):
        print(node.full_label)

    visit_transform = enter_composite_transform


beam.Pipeline.from_runner_api(proto, None, beam.options.pipeline_options.PipelineOptions([])).visit(Names())
render.RenderRunner().run_portable_pipeline(proto, render.RenderOptions(["--render_output", drawing]))
