package xlang_test

import (
	"fmt"

	"github.com/millrace/millrace/runner/portable/xlang"
	"github.com/millrace/millrace/sdk"
)

// Reading a table with Beam's JDBC connector. To run it, start Java's expansion
// service with that connector, and pass portable.New to p.Run.
func ExampleRead() {
	type query struct {
		URL    string `beam:"jdbc_url"`
		Driver string `beam:"driver_class_name"`
		Query  string `beam:"read_query"`
	}
	type customer struct {
		ID   int64   `beam:"id"`
		Name *string `beam:"name"`
	}
	p := sdk.NewPipeline()
	jdbc := xlang.Schema("localhost:8097", "beam:schematransform:org.apache.beam:jdbc_read:v1",
		query{"jdbc:postgresql://localhost/shop", "org.postgresql.Driver", "SELECT id, name FROM customers"})
	sdk.Collect(xlang.Read[customer](p, jdbc).Named("Customers"))

	g, err := p.Graph()
	fmt.Println(g.Nodes[0].Name, g.Nodes[0].Kind, err)
	// Output: Customers external <nil>
}
