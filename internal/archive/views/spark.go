package views

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ebb/ebb/internal/archive/format"
)

// sparkTypes has the type in which Spark reads each encoding but decimal. It refuses to infer one
// for uuid and time, but reads their bytes and microseconds if it is told to.
var sparkTypes = map[string]string{
	"boolean": "BOOLEAN", "int16": "SMALLINT", "int32": "INT", "int64": "BIGINT", "float32": "FLOAT", "float64": "DOUBLE",
	"uuid": "BINARY", "bytes": "BINARY", format.EncodingRaw: "BINARY", format.EncodingText: "STRING",
	"date": "DATE", "time": "BIGINT", "timestamp": "TIMESTAMP_NTZ", "timestamptz": "TIMESTAMP",
}

// PySpark returns a program that creates the views in the session named spark. Spark's SQL cannot give a list of files a schema.
func PySpark(views []*View) (string, error) {
	nameOf := func(v *View) string { return sparkIdent(v.Schema + "_" + v.Name) }
	if err := checkDistinct(views, nameOf); err != nil {
		return "", err
	}
	var program strings.Builder
	if slices.ContainsFunc(views, func(v *View) bool { return slices.ContainsFunc(v.parts, part.hasNamesThatDifferInCase) }) {
		program.WriteString("spark.conf.set(\"spark.sql.caseSensitive\", True)  # some columns differ only in case\n")
	}
	// Only v0.1 recorded no OID, and the column indexes of its files would make a filter miss rows.
	if slices.ContainsFunc(views, func(v *View) bool { return slices.ContainsFunc(v.parts, func(p part) bool { return p.table.OID == 0 }) }) {
		program.WriteString("spark.conf.set(\"spark.sql.parquet.filterPushdown\", False)  # some files are from ebb v0.1\n")
	}
	for _, v := range views {
		encodings := v.encodings()
		for i, group := range v.groups() {
			statement := "ebb_rows = ebb_rows.unionByName(%s, allowMissingColumns=True)\n"
			if i == 0 {
				statement = "ebb_rows = %s\n"
			}
			fmt.Fprintf(&program, statement, sparkScan(group, encodings))
		}
		fmt.Fprintf(&program, "ebb_rows.createOrReplaceTempView(%q)\n", nameOf(v))
	}
	return program.String(), nil
}

func sparkScan(group []part, encodings map[string][]string) string {
	var schema, list, files []string
	for i, column := range group[0].table.Columns {
		name := group[0].names[i]
		sparkType, ok := sparkTypes[column.Encoding]
		if !ok {
			sparkType = fmt.Sprintf("DECIMAL(%d, %d)", column.Precision, column.Scale)
		}
		schema = append(schema, sparkIdent(column.Name)+" "+sparkType)
		list = append(list, strconv.Quote(sparkColumn(column, encodings[name])+" AS "+sparkIdent(name)))
	}
	for _, p := range group {
		files = append(files, strconv.Quote(sparkLocation(p.location)))
	}
	scan := fmt.Sprintf("spark.read.schema(%q).option(\"datetimeRebaseMode\", \"CORRECTED\").parquet(\n  %s,\n)", strings.Join(schema, ", "), strings.Join(files, ",\n  "))
	if group[0].rows != nil {
		scan += fmt.Sprintf(".where(%q)", "_metadata.row_index "+group[0].rowTest())
	}
	return scan + ".selectExpr(" + strings.Join(list, ", ") + ")"
}

// sparkColumn shows a uuid and a time as PostgreSQL prints them, and gives a column one type in all of its encodings.
func sparkColumn(column format.Column, encodings []string) string {
	name := sparkIdent(column.Name)
	value := name
	switch column.Encoding {
	case "uuid":
		value = fmt.Sprintf("regexp_replace(lower(hex(%s)), '(.{8})(.{4})(.{4})(.{4})(.{12})', '$1-$2-$3-$4-$5')", name)
	case "time":
		value = fmt.Sprintf("substr(CAST(TIMESTAMP_NTZ '1970-01-01 00:00:00' + %s * INTERVAL '0.000001' SECOND AS STRING), 12)", name)
	}
	switch {
	case column.Encoding == format.EncodingRaw:
	case slices.Contains(encodings, format.EncodingRaw):
		value = "CAST(CAST(" + value + " AS STRING) AS BINARY)"
	case column.Encoding != format.EncodingText && slices.Contains(encodings, format.EncodingText):
		value = "CAST(" + value + " AS STRING)"
	}
	return value
}

func sparkIdent(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// sparkPatterns keeps a folder's name from being read as a pattern.
var sparkPatterns = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

func sparkLocation(location string) string {
	if rest, ok := strings.CutPrefix(location, "s3://"); ok {
		location = "s3a://" + rest
	}
	return sparkPatterns.Replace(location)
}
