package console

import (
	"encoding"
	"encoding/json"
	"flag"
	"maps"
	"net/url"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/fleet"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

var writeOpenAPI = flag.Bool("write-openapi", false, "bring the schemas in openapi.json up to date")

func loadOpenAPI(t *testing.T) *openapi3.T {
	doc, err := openapi3.NewLoader().LoadFromFile("openapi.json")
	require.NoError(t, err)
	require.NoError(t, doc.Validate(t.Context()))
	return doc
}

func TestOpenAPIHasEachFieldOfTheAnswers(t *testing.T) {
	all := schemas{}
	for _, answer := range []any{
		FleetSummary{}, databaseAnswer{}, rulesAnswer{}, ruleAnswer{}, runsAnswer{}, runAnswer{}, holdsAnswer{}, erasuresAnswer{}, findingsAnswer{}, scheduleAnswer{}, refusal{},
	} {
		all.of(reflect.TypeOf(answer))
	}
	wanted, err := json.MarshalIndent(all, "    ", "  ")
	require.NoError(t, err)
	file, err := os.ReadFile("openapi.json")
	require.NoError(t, err)
	const start = "\n    \"schemas\": "
	handWritten, _, _ := strings.Cut(string(file), start)
	text := handWritten + start + string(wanted) + "\n  }\n}\n"
	if *writeOpenAPI {
		require.NoError(t, os.WriteFile("openapi.json", []byte(text), 0o644))
		return
	}
	require.Equal(t, text, string(file), "run: go test ./internal/cli/console -run TestOpenAPIHasEachField -write-openapi")
}

type schema map[string]any

// schemas has one for each struct, by its name.
type schemas map[string]schema

func (all schemas) of(t reflect.Type) schema {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return schema{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[fleet.Health]():
		return schema{"type": "string", "enum": []fleet.Health{fleet.Down, fleet.Trouble, fleet.Unknown, fleet.Sound}}
	case t == reflect.TypeFor[fleet.Kind]():
		return schema{"type": "string", "enum": fleet.Kinds}
	case kind == reflect.Pointer:
		return all.of(t.Elem())
	case kind == reflect.String, t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return schema{"type": "string"}
	case kind == reflect.Bool:
		return schema{"type": "boolean"}
	case kind == reflect.Float64:
		return schema{"type": "number"}
	case kind == reflect.Slice:
		return schema{"type": "array", "items": all.of(t.Elem())}
	case kind == reflect.Map:
		return schema{"type": "object", "additionalProperties": all.of(t.Elem())}
	case kind != reflect.Struct:
		return schema{"type": "integer", "format": "int64"}
	}
	capital := func(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
	name := capital(t.Name())
	if from := path.Base(t.PkgPath()); from != "console" {
		name = capital(from) + name
	}
	properties, required := schema{}, map[string]bool{}
	all.addFields(t, properties, required)
	if all[name] = (schema{"type": "object", "properties": properties}); len(required) > 0 {
		all[name]["required"] = slices.Sorted(maps.Keys(required))
	}
	return schema{"$ref": "#/components/schemas/" + name}
}

func (all schemas) addFields(t reflect.Type, properties schema, required map[string]bool) {
	for field := range t.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "":
			all.addFields(field.Type, properties, required)
		case !field.IsExported() || name == "-":
		case option != "":
			properties[name] = all.of(field.Type)
		case field.Type.Kind() == reflect.Pointer:
			properties[name], required[name] = schema{"nullable": true, "allOf": []schema{all.of(field.Type)}}, true
		default:
			properties[name], required[name] = all.of(field.Type), true
		}
	}
}

func TestTheAnswersAreAsOpenAPISays(t *testing.T) {
	t.Parallel()
	ctx, shop := t.Context(), newShop(t)
	book := ledger.New(shop.Pool)
	shop.Hold("case", "visits", "region = 'EU'")
	shop.askToErase("7")
	request, err := erase.Prepare(ctx, shop.Pool, shop.Policy, "customer", []string{"8"})
	require.NoError(t, err)
	_, _, err = request.Record(ctx, book, "a test")
	require.NoError(t, err)
	_, err = book.Begin(ctx, ledger.Run{Job: job.Housekeeping, WorkflowID: "open", Execution: "open", AsOf: time.Now()}, shop.Policy,
		[]ledger.Entry{{Rule: "visits", Action: "delete", Lanes: 1, Tables: []string{"public.visits"}}})
	require.NoError(t, err)
	shop.Exec("ALTER TABLE visits RENAME region TO market")
	shop.record()
	s := serve(t, nil, shop.entry("shop", withKey), newSite(t, shopSQL, shopPolicy).entry("empty"),
		entry(t, "bare", pgtest.New(t).URL, shop.Path("ebb.yaml")), entry(t, "dead", "", shop.Path("ebb.yaml")))

	doc := loadOpenAPI(t)
	for _, each := range doc.Components.Schemas {
		each.Value.AdditionalProperties.Has = new(false) // the file leaves room for later fields
	}
	for pattern, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			for _, name := range []string{"shop", "empty", "bare", "dead", "unknown"} {
				address := strings.NewReplacer("{database}", name, "{rule}", "orders", "{run}", "1").Replace(pattern)
				r := s.send(address, map[string]url.Values{"POST": {"match": {"id=1"}}}[method])
				response := operation.Responses.Default()
				if r.Status == 200 || name == "shop" {
					require.Equal(t, 200, r.Status, r.Body)
					require.NotRegexp(t, `"(units|runs|holds|erasures|requests|findings|rules|progress|samples|outcomes)": \[\s*\]`, map[string]string{"shop": r.Body}[name], address)
					response = operation.Responses.Status(200)
				}
				var body any
				require.NoError(t, json.Unmarshal([]byte(r.Body), &body), address)
				require.NoError(t, response.Value.Content.Get(r.Header.Get("Content-Type")).Schema.Value.VisitJSON(body), address)
				for header := range response.Value.Headers {
					require.NotEmpty(t, r.Header.Get(header))
				}
			}
		}
	}
	var parameters []string
	for _, parameter := range doc.Paths.Find("/api" + databasePath + "/rules/{rule}/units").Get.Parameters[2:] {
		parameters = append(parameters, parameter.Value.Name)
	}
	require.ElementsMatch(t, unitParameters, parameters)
	require.Contains(t, s.get(200, "/api/openapi.json"), `"openapi": "3.0.3"`)
}
