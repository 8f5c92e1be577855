package xlang

import (
	"errors"
	"fmt"
	"reflect"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
	"github.com/millrace/millrace/runner/portable/internal/jobapi"
	"github.com/millrace/millrace/runner/portable/internal/rows"
	"github.com/millrace/millrace/sdk"
)

// Transform is a transform of another SDK, with its settings. A fault in them is
// a build error of the pipeline that uses it.
type Transform struct {
	external graph.External
	err      error
}

func describe[C any](service, urn string, config C, payload func(*pipepb.Schema, []byte) proto.Message) Transform {
	schema, row, err := rows.Encode(reflect.ValueOf(&config).Elem())
	if err != nil {
		return Transform{err: fmt.Errorf("the transform's settings: %w", err)}
	}
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(payload(schema, row))
	return Transform{graph.External{Service: service, URN: urn, Payload: data}, err}
}

// URN is the transform that the expansion service at host:port has registered under a URN.
func URN[C any](service, urn string, config C) Transform {
	return describe(service, urn, config, func(schema *pipepb.Schema, row []byte) proto.Message {
		return &pipepb.ExternalConfigurationPayload{Schema: schema, Payload: row}
	})
}

// Schema is one of Java's schema transforms, which is how Beam offers most of its
// connectors: "beam:schematransform:org.apache.beam:jdbc_read:v1", for example.
// Settings that may be null can be left out.
func Schema[C any](service, identifier string, config C) Transform {
	return describe(service, jobapi.SchemaTransform, config, func(schema *pipepb.Schema, row []byte) proto.Message {
		return &pipepb.SchemaTransformPayload{Identifier: identifier, ConfigurationSchema: schema, ConfigurationRow: row}
	})
}

// Python is the PTransform that a class or function of that full name returns,
// given the fields of kwargs as keyword arguments.
func Python[C any](service, constructor string, kwargs C) Transform {
	type call struct {
		Constructor string `beam:"constructor"`
		Kwargs      C      `beam:"kwargs"`
	}
	return URN(service, "beam:transforms:python:fully_qualified_named", call{constructor, kwargs})
}

func (t Transform) step(inputs []build.Ref, outputs []build.Out, types ...reflect.Type) build.Step {
	err := t.err
	if err == nil && (t.external.Service == "" || t.external.URN == "") {
		err = errors.New("the transform has no expansion service or no URN")
	}
	for _, row := range types {
		if err == nil {
			_, err = rows.Schema(row)
		}
	}
	return build.Step{
		Node: graph.Node{Kind: graph.KindExternal, Name: "External", External: &t.external}, Inputs: inputs, Outputs: outputs, Err: err,
	}
}

// Apply passes a collection through a transform.
func Apply[Out, In any](c sdk.Collection[In], t Transform) sdk.Collection[Out] {
	step := t.step([]build.Ref{build.Unwrap(c)}, []build.Out{{Value: graph.TypeOf[Out]}}, reflect.TypeFor[In](), reflect.TypeFor[Out]())
	return build.Wrap[sdk.Collection[Out]](build.Add(step))
}

// Read gives the output of a transform that takes no input.
func Read[Out any](p *sdk.Pipeline, t Transform) sdk.Collection[Out] {
	step := t.step(nil, []build.Out{{Value: graph.TypeOf[Out]}}, reflect.TypeFor[Out]())
	return build.Wrap[sdk.Collection[Out]](build.Of(p).Add(step))
}

// Write passes a collection to a transform, and ignores any output.
func Write[In any](c sdk.Collection[In], t Transform) sdk.Step {
	return build.Wrap[sdk.Step](build.Add(t.step([]build.Ref{build.Unwrap(c)}, nil, reflect.TypeFor[In]())))
}
