package codec

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
)

type kind uint8

const (
	kindInt kind = iota
	kindFloat
	kindComplex
	kindBool
	kindString
	kindTime
	kindStruct
	kindArray
	kindSlice
	kindMap
	kindPointer
	kindProxy
	kindOpaque
	kindCycle // a use of elem from inside elem
)

// A node says how one type is encoded. Nodes are immutable once For returns.
type node struct {
	kind      kind
	typ       reflect.Type
	size      uintptr
	elem, key *node
	fields    []field
	opaque    *opaque
	recursive bool // a kindCycle node refers to this one

	write   writeFunc
	read    readFunc
	minRow  int  // a lower bound on the row form's length, zero only if it is always empty
	raw     bool // the exact row form is the value's memory
	rawKeys bool // so is the canonical form
}

type field struct {
	name   string
	offset uintptr
	*node
}

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
	locationType = reflect.TypeFor[*time.Location]()
	recordType   = reflect.TypeFor[arrow.Record]()
	proxiedType  = reflect.TypeFor[Proxied]()
)

type analyser struct {
	nodes map[reflect.Type]*node
	open  map[reflect.Type]bool
	order []reflect.Type
}

func analyse(t reflect.Type) (*node, error) {
	a := analyser{nodes: map[reflect.Type]*node{}, open: map[reflect.Type]bool{}}
	named := t
	for named.Name() == "" && named.Kind() == reflect.Pointer {
		named = named.Elem()
	}
	return a.node(t, shortName(named))
}

func (a *analyser) node(t reflect.Type, path string) (*node, error) {
	if n := a.nodes[t]; n != nil {
		if !a.open[t] {
			return n, nil
		}
		n.recursive = true
		return &node{kind: kindCycle, typ: t, size: t.Size(), elem: n}, nil
	}
	n := &node{typ: t, size: t.Size()}
	a.nodes[t], a.open[t] = n, true
	a.order = append(a.order, t)
	defer delete(a.open, t)

	var err error
	switch {
	case t == recordType:
		n.kind, n.opaque = kindOpaque, recordOpaque
	case t == locationType:
		n.kind, n.opaque = kindOpaque, locationOpaque
	case isTime(t):
		n.kind = kindTime
	case proxyOf(t) != nil:
		n.kind = kindProxy
		n.elem, err = a.node(proxyOf(t), path)
	default:
		err = a.structureOrMarshaller(n, path)
	}
	return n, err
}

func (a *analyser) structureOrMarshaller(n *node, path string) error {
	if hidesReferences(n.typ) {
		if o := ownMarshaller(n.typ, false); o != nil {
			n.kind, n.opaque = kindOpaque, o
			return nil
		}
	}
	mark := len(a.order)
	err := a.structure(n, path)
	if err == nil {
		return nil
	}
	o := ownMarshaller(n.typ, true)
	if o == nil {
		return err
	}
	for _, t := range a.order[mark:] { // these may refer to unfinished nodes
		delete(a.nodes, t)
	}
	a.order = a.order[:mark]
	*n = node{kind: kindOpaque, typ: n.typ, size: n.size, opaque: o}
	return nil
}

func (a *analyser) structure(n *node, path string) (err error) {
	t := n.typ
	switch t.Kind() {
	case reflect.Bool:
		n.kind = kindBool
	case reflect.Float32, reflect.Float64:
		n.kind = kindFloat
	case reflect.Complex64, reflect.Complex128:
		n.kind = kindComplex
	case reflect.String:
		n.kind = kindString
	case reflect.Pointer:
		n.kind = kindPointer
		n.elem, err = a.node(t.Elem(), path)
	case reflect.Slice:
		n.kind = kindSlice
		n.elem, err = a.node(t.Elem(), path+"[]")
	case reflect.Array:
		if t.Len() == 0 {
			n.kind = kindStruct
			break
		}
		n.kind = kindArray
		n.elem, err = a.node(t.Elem(), path+"[]")
	case reflect.Map:
		n.kind = kindMap
		if n.key, err = a.node(t.Key(), path+"[key]"); err == nil {
			n.elem, err = a.node(t.Elem(), path+"[]")
		}
	case reflect.Struct:
		if t.PkgPath() == "unique" { // a copy of a handle equals no other handle
			return refuse(t, path)
		}
		n.kind = kindStruct
		for f := range t.Fields() {
			if f.Name == "_" {
				continue
			}
			child, err := a.node(f.Type, strings.TrimPrefix(path+"."+f.Name, "."))
			if err != nil {
				return err
			}
			n.fields = append(n.fields, field{f.Name, f.Offset, child})
		}
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return refuse(t, path)
	default:
		n.kind = kindInt
	}
	return err
}

func refuse(t reflect.Type, path string) error {
	advice := "an element is plain data, so leave this out, and let the step's function hold what it needs"
	switch {
	case t.Kind() == reflect.Struct:
		advice = "use the value itself in place of its handle"
	case t == reflect.TypeFor[error]():
		advice = "keep the error's text in a string"
	case t.Kind() == reflect.Interface:
		advice = "use a concrete type: a struct (`millrace struct` writes one for a file), a map[string]string, " +
			"json.RawMessage for JSON of any shape, or a struct with a pointer for each alternative"
	}
	if path == "" || path == shortName(t) {
		return fmt.Errorf("%v cannot be encoded: %s", t, advice)
	}
	return fmt.Errorf("field %s: %v cannot be encoded: %s", path, t, advice)
}

func isTime(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(timeType)
}

// proxyOf returns the type that t is encoded as, or nil. A struct that only
// embeds a proxied type has other fields to keep, and is not proxied itself.
func proxyOf(t reflect.Type) reflect.Type {
	if !reflect.PointerTo(t).Implements(proxiedType) || embeds(t, proxiedType) {
		return nil
	}
	return reflect.New(t).Interface().(Proxied).ProxyType()
}

// pointerFree reports whether t's memory holds no pointer of any kind.
func pointerFree(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return t.Len() == 0 || pointerFree(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if !pointerFree(f.Type) {
				return false
			}
		}
		return true
	default:
		return t.Kind() <= reflect.Complex128
	}
}

var qualifier = regexp.MustCompile(`[^\[\]\s,*(){};]*\.|·\d+`)

// shortName is t's name with no package in its type arguments.
func shortName(t reflect.Type) string { return qualifier.ReplaceAllString(t.Name(), "") }
