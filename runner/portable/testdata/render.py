"""Reads an exported pipeline with Beam's Python SDK, checks it, prints the names
of its transforms, and draws it: render.py PIPELINE DRAWING.dot"""

import sys

from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners import pipeline_utils, render
from apache_beam.runners.portability.fn_api_runner import translations
from google.protobuf import json_format

source, drawing = sys.argv[1:]
proto = beam_runner_api_pb2.Pipeline()
with open(source, "rb") as f:
    if source.endswith(".json"):
        json_format.Parse(f.read(), proto)
    else:
        proto.ParseFromString(f.read())

pipeline_utils.validate_pipeline_graph(proto)
ordered = translations.optimize_pipeline(proto, phases=[translations.sort_stages], known_runner_urns=frozenset(), partial=True)
for transform in ordered.components.transforms.values():
    print(transform.unique_name)
render.run(["--pipeline_proto", source, "--render_output", drawing])
