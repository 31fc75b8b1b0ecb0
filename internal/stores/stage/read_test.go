package stage

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/policy"
)

const smallest = `types:
  - segment: E1MARAM
    attributes: {material: MATNR, group: MATKL}
    canonical: product
    key: [material]
`

func TestMistakesNameTheirLine(t *testing.T) {
	t.Parallel()
	changed := func(from, to string) string { return strings.Replace(smallest, from, to, 1) }
	const text = "  - {segment: E1MAKTM, attributes: {text: MAKTX}, canonical: text, key: text}\n"
	for _, c := range [][2]string{
		{"targets: {}", "1: the model has no types"},
		{"types: []", "1: types is empty"},
		{smallest + "max_composition_size: 0", "6: max_composition_size must be a whole number"},
		{changed("canonical", "canonicl"), `4: unknown key "canonicl"`},
		{changed("    key: [material]\n", ""), "has no key"},
		{changed("[material]", "[materal]"), `5: key names unknown attribute "materal": did you mean "material"?`},
		{changed("[material]", "[]"), "5: key is empty"},
		{changed("MATKL", "A.B.C"), `3: "A.B.C" is not a field`},
		{changed("MATKL", "E1EDKA1(PARVW).PARTN"), `3: "E1EDKA1(PARVW).PARTN" is not a field`},
		{changed("E1MARAM", "E1EDKA1(PARVW='AG')"), "or with a qualifier E1EDKA1(PARVW=AG)"},
		{smallest + "    update: overwrite", "6: update "},
		{smallest + "    deleted_by: true", "6: deleted_by names a field"},
		{changed("product", "my product"), `4: "my product" cannot name`},
		{changed("E1MARAM", "EDI_DC40"), `2: "EDI_DC40" is not a segment`},
		{smallest + strings.Replace(text, "E1MAKTM", "E1MARAM, message_types: X", 1), "6: the type on line 2 already takes segment E1MARAM"},
		{smallest + strings.Replace(text, "canonical: text", "canonical: product", 1), "6: product has the key [material] on line 5"},
		{smallest + "targets: {a: {types: product}}", `6: target "a" must say where`},
		{smallest + "targets: {a: {table: t, url: 'http://h'}}", `6: target "a" must say where`},
		{smallest + "targets: {a: {table: t, headers_env: {A: B}}}", "6: headers_env is for the other kind"},
		{smallest + text + "targets: {a: {table: t}}", "7: a table takes one canonical type"},
		{smallest + "targets: {a: {table: t, version_column: group}}", "6: product has an attribute"},
		{smallest + "targets: {a: {url: 'https://u:s3cret@h/'}}", "6: url must not hold a user"},
		{smallest + "targets: {a: {url: 'ftp://s3cret'}}", "6: url is not an http"},
		{smallest + "targets: {a: {url: 'https://h', headers_env: {Authorization: Bearer s3cret}}}", "6: Authorization takes the name"},
		{smallest + "pools: {p: {targets: [shop]}}", `6: targets names unknown target "shop"`},
		{smallest + "pools: {p: {publish: 1min}}", `6: pool "p" has no target`},
		{smallest + "pools: {p: {compose: on_compose}}", "6: compose cannot be"},
		{smallest + "pools: {p: {compose: 5m}}", "6: period \"5m\" could be minutes or months"},
		{smallest + "pools: {p: {compose: 0}}", "6: compose cannot be 0"},
	} {
		_, err := Parse("stage.yaml", []byte(c[0]))
		require.ErrorContains(t, err, c[1])
		require.IsType(t, &policy.Error{}, err)
		require.True(t, strings.HasPrefix(err.Error(), "stage.yaml:"), err)
		require.NotContains(t, err.Error(), "s3cret")
	}
}

func TestPoolsAreFreeUntilTheModelListsSome(t *testing.T) {
	t.Parallel()
	free, err := Parse("stage.yaml", []byte("\ufeff"+strings.ReplaceAll(smallest, "\n", "\r\n")))
	require.NoError(t, err)
	_, err = free.Pool("GLOBAL")
	require.NoError(t, err)
	_, err = free.Pool("a b")
	require.ErrorContains(t, err, "cannot name a pool")

	listed, err := Parse("stage.yaml", []byte(smallest+"pools: {main: {}}"))
	require.NoError(t, err)
	_, err = listed.Pool("mian")
	require.ErrorContains(t, err, `did you mean "main"?`)
}

func TestManualNamesEveryKeyAndItsExamplesParse(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/reference/stage.md")
	require.NoError(t, err)
	for _, key := range slices.Concat(modelKeys, typeKeys, poolKeys, sharedKeys, tableKeys, endpointKeys) {
		require.True(t, strings.Contains(string(manual), "`"+key+"`"), key)
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(manual, -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		if strings.HasPrefix(string(example[1]), "# stage.yaml") {
			_, err = Parse("stage.yaml", example[1])
		} else {
			_, err = policy.Parse("ebb.yaml", example[1], Store)
		}
		require.NoError(t, err)
	}
}

func FuzzModel(f *testing.F) {
	f.Add(smallest)
	f.Add(smallest + "targets: {a: {table: t}, b: {url: 'https://h', headers_env: {A: B}}}\npools: {p: {targets: [a], compose: on_load, publish: 1min}}")
	f.Fuzz(func(t *testing.T, text string) {
		model, err := Parse("stage.yaml", []byte(text))
		if err != nil {
			require.IsType(t, &policy.Error{}, err)
			return
		}
		require.NotEmpty(t, model.Types)
		require.Positive(t, model.MaxCompositionSize)
	})
}
