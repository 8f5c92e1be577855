package graph

// KindExternal passes its input, if it has one, through the transform that
// Node.External describes. It has at most one output. Only a runner that speaks
// Beam's protocols can run it.
const KindExternal Kind = "external"

// External is a transform of another Beam SDK.
type External struct {
	// Service is the address of the expansion service that knows the transform.
	Service string `json:"service"`
	// URN and Payload are the transform's Beam FunctionSpec.
	URN     string `json:"urn"`
	Payload []byte `json:"payload,omitempty"`
}
