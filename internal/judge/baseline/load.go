package baseline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	maxFileSize = 256 << 20
	howToMake   = "save one with -o json, as in: kubectl driftcheck scan -o json > baseline.json"
)

// Load reads a report that -o json has printed.
func Load(path string) (*Baseline, error) {
	content, err := read(path)
	if err != nil {
		return nil, fmt.Errorf("--baseline: %w", err)
	}
	saved, err := parse(content)
	if err != nil {
		return nil, fmt.Errorf("--baseline %s: %w", path, err)
	}
	return New(saved), nil
}

// read returns at most one byte more than maxFileSize, so that parse can tell that a file is too large. It converts a file with a byte
// order mark to UTF-8, because Windows PowerShell writes redirected output as UTF-16.
func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // read only
	return io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
}

// parse decodes a report. It checks the format before it reports a decoding error, because a newer or foreign format explains that
// error.
func parse(content []byte) (report.Report, error) {
	switch {
	case len(content) > maxFileSize:
		return report.Report{}, errors.New("over the limit: a baseline may have 256 MiB")
	case len(bytes.TrimSpace(content)) == 0:
		return report.Report{}, errors.New("the file is empty; if this run's output goes to the same file, the shell has emptied it")
	}
	var saved report.Report
	err := json.Unmarshal(content, &saved)
	syntax, isBroken := backport.AsType[*json.SyntaxError](err)
	switch {
	case isBroken:
		line := 1 + bytes.Count(content[:syntax.Offset], []byte("\n"))
		return saved, fmt.Errorf("it is not one JSON report (line %d: %w); %s", line, err, howToMake)
	case saved.SchemaVersion > report.SchemaVersion:
		return saved, fmt.Errorf("it is a report in format %d, which this release cannot read: upgrade kubectl driftcheck",
			saved.SchemaVersion)
	case saved.SchemaVersion < 1 || saved.Findings == nil:
		return saved, fmt.Errorf("it is JSON, but no report of kubectl driftcheck; %s", howToMake)
	case err != nil:
		return saved, fmt.Errorf("the report is damaged: %w", err)
	case saved.Command == "history", saved.Command == "top":
		return saved, fmt.Errorf("it is a report of %s, which has no findings to compare; %s", saved.Command, howToMake)
	}
	return saved, nil
}
