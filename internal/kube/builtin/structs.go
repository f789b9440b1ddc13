package builtin

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// This file rebuilds the Go types of the built-in kinds from structsFile, which is the generated structs.txt. That has a paragraph for
// each struct: its name, and then a line for each field, with the type and the tags.

// Leaves are the types that structsFile names and does not describe: Go's own, and those that encode themselves.
var Leaves = map[string]reflect.Type{
	"bool":         reflect.TypeFor[bool](),
	"string":       reflect.TypeFor[string](),
	"uint8":        reflect.TypeFor[uint8](),
	"int32":        reflect.TypeFor[int32](),
	"int64":        reflect.TypeFor[int64](),
	"Quantity":     reflect.TypeFor[resource.Quantity](),
	"IntOrString":  reflect.TypeFor[intstr.IntOrString](),
	"Time":         reflect.TypeFor[metav1.Time](),
	"MicroTime":    reflect.TypeFor[metav1.MicroTime](),
	"Duration":     reflect.TypeFor[metav1.Duration](),
	"FieldsV1":     reflect.TypeFor[metav1.FieldsV1](),
	"RawExtension": reflect.TypeFor[runtime.RawExtension](),
}

// fieldLines maps the name of each struct in structsFile to the lines that describe its fields.
var fieldLines = sync.OnceValue(func() map[string]string {
	all := map[string]string{}
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(structsFile, "\r", ""), "\n\n") {
		name, lines, _ := strings.Cut(paragraph, "\n")
		all[name] = lines
	}
	return all
})

// madeStructs has the reflect.Type of each kind that has been needed.
var madeStructs sync.Map

// New returns a pointer to an empty struct with the fields and the tags of a kind's Go type, or nil if the kind is unknown.
// It is encoded as that type is, and gives the same strategic merge patches.
func New(gvk schema.GroupVersionKind) any {
	if !HasKind(gvk) {
		return nil
	}
	made, isMade := madeStructs.Load(gvk)
	if !isMade {
		made = typeOf(kinds()[gvk].goStruct, nil)
		madeStructs.Store(gvk, made)
	}
	return reflect.New(made.(reflect.Type)).Interface() //nolint:forcetypeassert // stored just above
}

// maxNesting is how many levels of a recursive struct are built, because reflect cannot make a recursive type. Deeper levels stay raw JSON.
const maxNesting = 4

// typeOf builds the type for an expression in structsFile. within has the structs that contain it.
func typeOf(expression string, within []string) reflect.Type {
	if rest, isPointer := strings.CutPrefix(expression, "*"); isPointer {
		return reflect.PointerTo(typeOf(rest, within))
	}
	if rest, isSlice := strings.CutPrefix(expression, "[]"); isSlice {
		return reflect.SliceOf(typeOf(rest, within))
	}
	if rest, isMap := strings.CutPrefix(expression, "map[string]"); isMap {
		return reflect.MapOf(Leaves["string"], typeOf(rest, within))
	}
	if leaf := Leaves[expression]; leaf != nil {
		return leaf
	}
	if lists.Count(within, func(outer string) bool { return outer == expression }) >= maxNesting {
		return reflect.TypeFor[json.RawMessage]()
	}
	var fields []reflect.StructField
	for line := range strings.Lines(fieldLines()[expression]) {
		inner, tags, _ := strings.Cut(strings.TrimSpace(line), " ")
		fields = append(fields, reflect.StructField{
			// Only the tags matter for JSON and for patches, so any exported name will do.
			Name: fmt.Sprint("F", len(fields)),
			Type: typeOf(inner, append(within, expression)),
			Tag:  reflect.StructTag(tags),
		})
	}
	return reflect.StructOf(fields)
}
