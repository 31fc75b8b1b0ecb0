package idoc

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const control = `<EDI_DC40 SEGMENT="1"><MANDT>100</MANDT><DOCNUM>007</DOCNUM><MESTYP>M</MESTYP><SNDPOR>P</SNDPOR><SNDPRN>S</SNDPRN></EDI_DC40>`

func file(segments string) string {
	return "<T>\n<IDOC>\n" + control + "\n" + segments + "\n</IDOC></T>"
}

// readAll describes each segment as DOCNUM:parent/name=field.
func readAll(source io.Reader) (segments []string, err error) {
	reader := NewReader("in.xml", source, map[string][]string{"A": {"F"}, "B": {"F"}})
	for {
		part, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return segments, nil
		}
		if err != nil {
			return nil, err
		}
		for _, s := range part.Segments {
			value, _ := s.Field("F")
			segments = append(segments, fmt.Sprintf("%s:%s/%s=%s", part.Document.Number, s.Parent.Name, s.Name, value))
		}
	}
}

func encoded(t testing.TB, e encoding.Encoding, declared, text string) string {
	if declared != "" {
		text = `<?xml version="1.0" encoding="` + declared + `"?>` + "\r\n" + text
	}
	data, err := e.NewEncoder().String(text)
	require.NoError(t, err)
	return data
}

func packed(t testing.TB, text string) string {
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	_, err := io.WriteString(w, text)
	require.NoError(t, errors.Join(err, w.Close()))
	return data.String()
}

func TestEveryFormReadsAlike(t *testing.T) {
	t.Parallel()
	text := file(`<A SEGMENT="1"><F>00042 Größe &amp; <![CDATA[<é>]]></F><B SEGMENT="1"><G>x</G><F> b </F></B></A>`)
	for name, input := range map[string]string{
		"plain":             text,
		"utf-8 with mark":   encoded(t, unicode.UTF8BOM, "UTF-8", text),
		"utf-16le":          encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16", text),
		"utf-16be":          encoded(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "", text),
		"utf-16 no mark":    encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "UTF-16", text),
		"utf-16 by mistake": encoded(t, unicode.UTF8, "utf-16", text),
		"mark wins":         encoded(t, unicode.UTF8BOM, "ISO-8859-1", text),
		"latin-1":           encoded(t, charmap.ISO8859_1, "ISO-8859-1", text),
		"windows":           encoded(t, charmap.Windows1252, "windows-1252", text),
		"gzip":              packed(t, encoded(t, charmap.ISO8859_1, "iso-8859-1", text)),
		"soap":              `<s:Envelope xmlns:s="urn:s"><s:Header><A>no</A></s:Header><s:Body xmlns="urn:i">` + text + `</s:Body></s:Envelope>`,
		"prefixes":          strings.NewReplacer("</", "</n:", "<!", "<!", "<é", "<é", "<", "<n:").Replace(text),
		"late field":        file(`<A SEGMENT="1"><B SEGMENT="1"><F> b </F></B><F>00042 Größe &#38; &lt;é></F></A>`),
	} {
		segments, err := readAll(iotest.OneByteReader(strings.NewReader(input)))
		require.NoError(t, err, name)
		require.Equal(t, []string{"007:EDI_DC40/A=00042 Größe & <é>", "007:A/B= b "}, segments, name)
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	t.Parallel()
	field := func(text string) string { return file(`<A SEGMENT="1"><F>` + text + `</F></A>`) }
	whole := packed(t, field("x"))
	for _, c := range [][2]string{
		{"", "1: no <IDOC> element"},
		{"EDI_DC40  100", "1: this is a flat-file IDoc"},
		{"material;group", "1: text outside the root"},
		{file(`<A SEGMENT="1"></B>`), "4: <A> is closed by </B>"},
		{file(`<A SEGMENT=1/>`), "4: malformed XML"},
		{file("") + "<T/>", "5: <T> is a second root"},
		{strings.TrimSuffix(field("x"), "</T>"), "5: the file is cut off"},
		{whole[:len(whole)-4], "the file is cut off"},
		{whole[:len(whole)-8] + "12345678", "checksum"},
		{field("\xfc"), "4: not valid UTF-8"},
		{"\ufeff" + field("\xfc"), "4: not valid UTF-8"},
		{field("&#0;"), "4: malformed XML"},
		{`<?xml version="1.0" encoding="x-unheard"?><T/>`, `"x-unheard": unknown encoding: convert`},
		{`<!DOCTYPE T [<!ENTITY e "text">]>` + field("&e;"), "4: invalid character entity &e;"},
		{`<!DOCTYPE T [<!ENTITY e SYSTEM "other.xml">]>` + field("&e;"), "4: invalid character entity &e;"},
		{field(strings.Repeat("x", MaxFieldBytes+1)), "4: a field, tag or comment is longer than 256 KiB"},
		{file("<!--" + strings.Repeat("x", 2*maxTokenBytes)), "4: a field, tag or comment is longer"},
		{file(strings.Repeat(`<A SEGMENT="1">`, MaxDepth)), "4: elements nest more than 64 deep"},
		{file(`<A><F>x</F></A>`), "4: <A> holds elements, but is not marked"},
		{field("x</F><F>y"), "4: A has field F twice"},
		{file(control), "4: a second EDI_DC40"},
		{`<T><IDOC><A SEGMENT="1"/></IDOC></T>`, "1: <A> comes before the end of the control record"},
		{`<T><IDOC/></T>`, "1: this <IDOC> has no control record"},
		{strings.Replace(file(""), "007", " ", 1), "3: the control record has no DOCNUM"},
		{file(`<A SEGMENT="1">` + strings.Repeat(`<B SEGMENT="1"/>`, partSegments) + `<F>x</F></A>`), "4: field F of A comes after its child segments"},
	} {
		_, err := readAll(strings.NewReader(c[0]))
		require.ErrorContains(t, err, c[1])
		require.ErrorContains(t, err, "in.xml:")
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	t.Parallel()
	text := file(`<A SEGMENT="1"><F>ä</F></A>`)
	for _, whole := range []string{text, packed(t, text), encoded(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "", text)} {
		for length := range len(whole) {
			_, err := readAll(strings.NewReader(whole[:length]))
			require.Error(t, err, "%q", whole[:length])
		}
	}
}

func TestLargeDocumentComesInParts(t *testing.T) {
	t.Parallel()
	reader := NewReader("in.xml", strings.NewReader(file(strings.Repeat(`<B SEGMENT="1"/>`, partSegments+1))), nil)
	first, err := reader.Next()
	require.NoError(t, err)
	second, err := reader.Next()
	require.NoError(t, err)
	require.Equal(t, []int{partSegments, 1}, []int{len(first.Segments), len(second.Segments)})
	require.Same(t, first.Document, second.Document)
}

func FuzzReader(f *testing.F) {
	text := file(`<A SEGMENT="1"><F>ä&amp;</F><B SEGMENT="1"><F><![CDATA[x]]></F></B></A>`)
	f.Add(text)
	f.Add(packed(f, text))
	f.Add(encoded(f, charmap.ISO8859_1, "ISO-8859-1", text))
	f.Add(encoded(f, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16", text))
	f.Fuzz(func(t *testing.T, input string) {
		segments, err := readAll(strings.NewReader(input))
		if err != nil {
			var fault *Error
			require.ErrorAs(t, err, &fault)
			require.Positive(t, fault.Line)
		}
		// PostgreSQL takes neither a NUL nor broken UTF-8.
		for _, segment := range segments {
			require.Equal(t, strings.ToValidUTF8(segment, ""), segment)
			require.NotContains(t, segment, "\x00")
		}
	})
}
