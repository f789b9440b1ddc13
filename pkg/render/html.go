package render

import (
	"crypto/sha256"
	_ "embed" // for the files of the page
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// pageWidth is the width of the aligned text on a page.
const pageWidth = 110

var (
	//go:embed html/report.html
	htmlSource string
	//go:embed html/report.css
	styleSource string
	//go:embed html/report.js
	scriptSource string
)

var htmlTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("report").Funcs(template.FuncMap{"text": plain.Text}).Parse(htmlSource))
})

type htmlPage struct {
	*page
	Policy string
	Style  template.CSS
	Script template.JS
}

// HTML writes the report as one page that loads nothing from outside, and that can be read without JavaScript.
// An incident has a timeline if the report has its writes. It ignores the options' Width and Color.
func HTML(out io.Writer, r report.Report, options Options) error {
	p := pageOf(r, options, medium{width: pageWidth, isShared: true, canUnfold: true})
	// The policy allows the style and the script by their hashes. A browser hashes them without the \r that a checkout on Windows adds.
	style, script := strings.ReplaceAll(styleSource, "\r", ""), strings.ReplaceAll(scriptSource, "\r", "")
	buffer := buffered(out)
	err := htmlTemplate().Execute(buffer, htmlPage{
		page: p,
		Policy: fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; base-uri 'none'; form-action 'none'",
			hashOf(style), hashOf(script)),
		Style:  template.CSS(style), //nolint:gosec // our own file
		Script: template.JS(script), //nolint:gosec // our own file
	})
	if err != nil {
		return err
	}
	return buffer.Flush()
}

func hashOf(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// The methods below are called by the template html/report.html.

// ID is that of the finding that leads the section, or "".
func (s *section) ID() string {
	if s.incident == nil {
		return ""
	}
	return s.incident.First().ID
}

// Severity is that of the same finding, or "".
func (s *section) Severity() report.Severity {
	if s.incident == nil {
		return ""
	}
	return s.incident.First().Severity
}

// IsPicture reports whether the part needs the whole width.
func (p *part) IsPicture() bool { return p.Items[0].Form == timelineForm }

// Text is the content of a command or a snippet, which the reader is to copy. Such an item has only one cell.
func (i *item) Text() string {
	return strings.Join(lists.Map(linesOf(i.Rows[0][0].text), plain.Text), "\n")
}

// Link is the id of the finding that a row stands for, or "".
func (i *item) Link(row int) string {
	if i.Links == nil {
		return ""
	}
	return i.Links[row]
}

// Heading is the title of a column, or "".
func (i *item) Heading(column int) string {
	if i.Header == nil {
		return ""
	}
	return i.Header[column]
}
