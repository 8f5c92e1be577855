// This is what the manual's samples take for granted. The test adds the samples and the imports.
package main

type Order struct {
	ID, Customer int64
	Item         string
	Cents        int64
	Coupon       sdk.Optional[string]
}

type Customer struct {
	ID   int64
	Name string
}

type Sale struct {
	Item  int
	Price sdk.Optional[int]
	At    time.Time
}

type Item struct {
	ID   int
	Name string
}

type User struct{ ID int64 }

func (u User) Key() int64 { return u.ID }

type Click struct{ Item string }

type Price struct {
	Item  string
	Cents sdk.Optional[int64]
}

var (
	ctx      = context.Background()
	t        = failer{}
	endpoint = os.Getenv("MILLRACE_TEST_FLINK")
	march    = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	april    = march.AddDate(0, 1, 0)
	since    = march
	noon     = march.Add(12 * time.Hour)
	one      = noon.Add(time.Hour)

	allOrders = []Order{
		{1, 1, "green tea", 1250, sdk.Some("SPRING")}, {2, 1, "jam", 400, sdk.Optional[string]{}}, {3, 2, "green tea", 1250, sdk.Optional[string]{}},
		{4, 1, "jam", 400, sdk.Optional[string]{}}, {5, 9, "cake", 3000, sdk.Some("VIP")}, {6, 2, "black tea", 900, sdk.Optional[string]{}},
	}
	allCustomers = []Customer{{1, "Ada"}, {2, "Bo"}, {3, "Cy"}}
)

type failer struct{ testing.TB }

func (failer) Helper()                           {}
func (failer) Context() context.Context          { return ctx }
func (failer) Errorf(format string, args ...any) { log.Fatalf(format, args...) }
func (failer) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func file(name, text string) {
	must(os.MkdirAll(filepath.Dir(name), 0o777))
	must(os.WriteFile(name, []byte(text), 0o666))
}

// before runs a pipeline that makes a sample's input.
func before(build func(*sdk.Pipeline)) {
	p := sdk.NewPipeline()
	build(p)
	_, err := p.Run(ctx, adaptive.New())
	must(err)
}

func askForPrice(context.Context, string) (float64, error) { return 2.5, nil }

func timed[T any](p *sdk.Pipeline, elements ...T) sdk.Collection[T] {
	return window.Timestamps(sdk.Create(p, elements...), func(T) time.Time { return noon })
}

func database(driver, address, setUp string) *sql.DB {
	db, err := sql.Open(driver, address)
	must(err)
	_, err = db.Exec(setUp)
	must(err)
	return db
}

// topics makes those of the samples about Kafka, with one order in them.
func topics() kafkaio.Cluster {
	cluster := kafkaio.Cluster{Brokers: []string{os.Getenv("MILLRACE_TEST_KAFKA")}}
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Brokers...))
	must(err)
	defer client.Close()
	request := kmsg.NewPtrCreateTopicsRequest()
	for _, name := range []string{"orders", "large", "by-customer"} {
		request.Topics = append(request.Topics, kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 1, ReplicationFactor: 1})
	}
	_, err = request.RequestWith(ctx, client)
	must(err)
	must(client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: []byte(`{"Customer": "Ada", "Cents": 200000}`)}).FirstErr())
	return cluster
}

// The functions below give each page's samples their variables and files. The test pastes their bodies.

func page_concepts(p *sdk.Pipeline) {
	orders, customers, amounts := sdk.Create(p, allOrders...), sdk.Create(p, allCustomers...), sdk.Create[int64](p, 1, 5)
	file("a.txt", "one line\n")
}

func page_debugging(p *sdk.Pipeline) {
	orders := sdk.Create(p, allOrders...)
}

func page_recipes(p *sdk.Pipeline) {
	orders, customers := sdk.Create(p, allOrders...), sdk.Create(p, allCustomers...)
	before(func(p *sdk.Pipeline) {
		csvio.Write(sdk.Create(p, allOrders...), "orders.csv")
		csvio.Write(sdk.Create(p, allCustomers...), "customers.csv")
	})
}

func page_transforms(p *sdk.Pipeline) {
	orders, sales, items := sdk.Create(p, allOrders...), sdk.Create(p, Sale{1, sdk.Some(2), noon}, Sale{Item: 2}), sdk.Create(p, Item{1, "tea"})
}

func page_iteration(p *sdk.Pipeline) {
	numbers := sdk.Create[int64](p, 5)
}

func page_decimals(p *sdk.Pipeline) {
	type line struct {
		Region          string
		Price, Discount string `millrace:",decimal=15.2"`
	}
	before(func(p *sdk.Pipeline) { parquetio.Write(sdk.Create(p, line{"north", "19.99", "0.10"}), "lines") })
}

func page_storage(p *sdk.Pipeline) {
	file("logs/a/1.log.gz", "a line\n")
}

func page_csv_json(p *sdk.Pipeline) {
	file("exports/a.csv", "order no,date,total,discount\n1,2026-03-04,2.5,\nx,,,\n")
	file("from-excel.csv", "name\nJos\xe9\n")
}

func page_parquet_arrow(p *sdk.Pipeline) {
	type Order struct {
		ID     int64 `parquet:"order_id"`
		Placed time.Time
		Coupon *string
	}
	before(func(p *sdk.Pipeline) {
		parquetio.Write(sdk.Create(p, Order{17, noon, nil}), "orders")
		parquetio.Write(sdk.Create(p, struct{ Amount float64 }{2.5}), "sales/year=2025/city=Lund")
	})
}

func page_datasets(p *sdk.Pipeline) {
	type sale struct {
		Month      int
		City, Item string
	}
	sales, layout := sdk.Create(p, sale{3, "Lund", "tea"}), dataset.Layout{Mode: dataset.ReplaceAll, PartitionBy: []string{"month", "city"}}
	before(func(p *sdk.Pipeline) {
		parquetio.Write(sdk.Create(p, sale{3, "Lund", "jam"}), "sales", parquetio.Dataset(layout))
	})
	file("exports/month=3/a.csv", "item\ntea\n")
	file("inbox/a.csv", "id,customer,item,cents,coupon\n1,1,tea,250,\n")
}

func page_persistent_results(p *sdk.Pipeline) {
	users, visits := sdk.Create(p, User{1}), sdk.KeyBy(sdk.Create(p, "home"), func(string) int64 { return 1 })
	before(func(p *sdk.Pipeline) {
		persistent.KeepKeyed(sdk.KeyBy(sdk.Create(p, User{1}), User.Key), "results", "users")
	})
}

func page_streaming(p *sdk.Pipeline) {
	path, dir, c, lines, pages := "clicks.txt", "views", timed(p, "a"), timed(p, "a"), timed(p, "a", "b")
	clicks, prices := timed(p, Click{"tea"}), timed(p, Price{"tea", sdk.Some[int64](250)})
	parse, timeOf, pageOf := strings.Fields, func([]string) time.Time { return noon }, func(fields []string) string { return fields[0] }
	format := func(page string, n int64) string { return fmt.Sprint(page, " ", n) }
	byCount := func(a, b sdk.KV[string, int64]) int { return int(a.Value - b.Value) }
	file(path, "/home\n")
}

func page_kafka(p *sdk.Pipeline) {
	type Order struct {
		Customer string
		Cents    int64
	}
	cluster, orders := topics(), timed(p, Order{"Ada", 5})
}

func page_databases(p *sdk.Pipeline) {
	must(os.Setenv("DATABASE_URL", "postgres://millrace:millrace@"+os.Getenv("MILLRACE_TEST_POSTGRES")+"/millrace"))
	database("pgx", os.Getenv("DATABASE_URL"), `drop table if exists orders; drop schema if exists archive cascade; create schema archive;
		create table orders (id bigint primary key, coupon text, total numeric, placed_at timestamptz);
		create table archive.orders (like orders including all); insert into orders values (1, null, 2.50, '2026-03-04')`)
}

func page_cluster(p *sdk.Pipeline) {
	sdk.Collect(sdk.Create(p, 1))
}

// run runs what a sample has built. A stream is drained after a while.
func run(p *sdk.Pipeline) {
	g, err := p.Graph()
	must(err)
	var r sdk.Runner = adaptive.New()
	if slices.ContainsFunc(g.Nodes, func(n *graph.Node) bool { return n.External != nil }) {
		r = portable.New(portable.Endpoint(endpoint))
	}
	ctx, drain := sdk.WithDrain(ctx)
	time.AfterFunc(3*time.Second, drain)
	_, err = p.Run(ctx, r)
	must(err)
}

// sameAs compares a recipe's result with SQLite's.
func sameAs[T any](query string, c sdk.Collection[T]) {
	db := database("sqlite", "recipes.db", "create table orders (id, customer, item, cents, coupon); create table customers (id, name)")
	for _, o := range allOrders {
		_, err := db.Exec("insert into orders values (?, ?, ?, ?, ?)", cells(reflect.ValueOf(o))...)
		must(err)
	}
	for _, c := range allCustomers {
		_, err := db.Exec("insert into customers values (?, ?)", c.ID, c.Name)
		must(err)
	}
	rows, err := db.Query(query)
	must(err)
	var got, want []string
	for columns, _ := rows.Columns(); rows.Next(); {
		row, places := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			places[i] = &row[i]
		}
		must(rows.Scan(places...))
		want = append(want, fmt.Sprintf("%#v", row))
	}
	for _, element := range sdktest.Elements(t, c) {
		got = append(got, fmt.Sprintf("%#v", cells(reflect.ValueOf(element))))
	}
	if diff := sdktest.Diff(got, want); diff != "" || len(want) == 0 {
		log.Fatalf("%s gives %d rows: %s", query, len(want), diff)
	}
}

// cells lays a value out as a row of SQL.
func cells(v reflect.Value) (row []any) {
	switch {
	case v.Kind() != reflect.Struct:
		return []any{v.Interface()}
	case !strings.HasPrefix(v.Type().Name(), "Optional["):
		for i := range v.NumField() {
			row = append(row, cells(v.Field(i))...)
		}
		return row
	case v.Field(1).Bool():
		return cells(v.Field(0))
	}
	return []any{nil}
}

func main() { samples[os.Args[1]](sdk.NewPipeline()) }
