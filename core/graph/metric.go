package graph

// MetricKind is how a metric's values add up.
type MetricKind string

// The kinds of metric.
const (
	CounterMetric      MetricKind = "counter"
	DistributionMetric MetricKind = "distribution"
	GaugeMetric        MetricKind = "gauge"
)

// Metric declares a user's metric.
type Metric struct {
	Name string     `json:"name"`
	Kind MetricKind `json:"kind"`
}

// MetricValue is the state of a metric. A counter uses Sum, a distribution
// Count, Sum, Min and Max, and a gauge Last and At.
type MetricValue struct {
	Count, Sum, Min, Max int64
	// Last was set at time At, in Unix nanoseconds, or never if At is 0.
	Last, At int64
}

// Merge adds the values of another task.
func (m *MetricValue) Merge(o MetricValue) {
	switch {
	case m.Count == 0:
		m.Min, m.Max = o.Min, o.Max
	case o.Count > 0:
		m.Min, m.Max = min(m.Min, o.Min), max(m.Max, o.Max)
	}
	m.Count += o.Count
	m.Sum += o.Sum
	if o.At != 0 && o.At >= m.At {
		m.Last, m.At = o.Last, o.At
	}
}

// MergeMetrics merges each of src into dst.
func MergeMetrics(dst, src []MetricValue) {
	for i, v := range src {
		dst[i].Merge(v)
	}
}
