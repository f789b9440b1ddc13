package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/documents"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

// Manifest is a desired object and the place where it is written.
type Manifest struct {
	Object *object.Object
	File   string

	position documents.Position
}

// Line returns the line of a path, or of the nearest thing around it that the manifest has.
func (m *Manifest) Line(path fields.Path) int {
	if m.Object != nil {
		// Findings name a Secret's key under data, but the manifest may have it under stringData.
		if m.Object.Get("stringData").Exists() && path.In(m.Object.JSON) == "" {
			path = path.AsStringData()
		}
		// A finding names list items by their keys, and LineOf needs their indexes.
		path, _ = path.Rejoin(m.Object.JSON).Positional(m.Object.JSON)
	}
	return m.position.LineOf(path)
}

type manifestOrProblem struct {
	manifest *Manifest
	problem  *Problem
	// unrelated marks a document that is well formed but no manifest, or a line of prose. By itself, that does not fail the run.
	// Any other problem is Fatal.
	unrelated bool
}

var manifests = documents.Decoder[manifestOrProblem]{
	Strict: true,
	Document: func(items []manifestOrProblem, doc documents.Document) []manifestOrProblem {
		return append(items, manifestOf(doc))
	},
	Problem: func(_ string, line int, err error) manifestOrProblem {
		return manifestOrProblem{problem: &Problem{Line: line, Cause: err}, unrelated: errors.Is(err, documents.ErrProse)}
	},
}

var helmValue = regexp.MustCompile(`\{\{-?\s*(?:\.Values|\.Release|\.Chart|include )`)

// manifestOf returns a document as a manifest, or says why it is none.
func manifestOf(doc documents.Document) manifestOrProblem {
	manifest := &Manifest{position: doc.Position}
	broken := func(err error) manifestOrProblem {
		return manifestOrProblem{problem: &Problem{Line: manifest.Line(nil), Cause: err}}
	}
	unrelated := func(err error) manifestOrProblem {
		return manifestOrProblem{problem: &Problem{Line: manifest.Line(nil), Cause: err}, unrelated: true}
	}
	parsed, err := object.Parse(doc.JSON)
	switch {
	case err != nil && !doc.Has("kind") && !doc.Has("metadata"):
		return unrelated(err)
	case err != nil:
		return broken(err)
	case len(doc.JSON) > limits.StreamAbove && documents.HasTooManyValues(doc.JSON):
		return broken(limits.ErrTooMany)
	case parsed.Group() == "kustomize.config.k8s.io":
		return unrelated(errors.New("a kustomization: build it with -k"))
	case isUnrendered(parsed):
		return broken(documents.ErrTemplate)
	case parsed.Name == "" && fields.Of("metadata", "generateName").In(doc.JSON) != "":
		return unrelated(fmt.Errorf("%s has only generateName, so there is no live object to compare", parsed.Kind))
	case parsed.Name == "":
		return broken(fmt.Errorf("%s has no metadata.name", parsed.Kind))
	}
	manifest.Object = parsed
	return manifestOrProblem{manifest: manifest}
}

// isUnrendered finds a Helm template that is valid YAML, because its actions are in quotes.
func isUnrendered(o *object.Object) bool {
	if strings.Contains(o.Name, "{{") {
		return true
	}
	return o.Group() == "apps" && helmValue.MatchString(o.Get("spec.template.spec.containers.#.image").Raw)
}

// ReadManifests reads the files and folders given with -f.
func ReadManifests(ctx context.Context, paths []string, recursive bool, stdin io.Reader) ([]*Manifest, []Problem) {
	reach := documents.TopLevel
	if recursive {
		reach = documents.Subfolders
	}
	sources, problems := documents.Sources(paths, reach, stdin)
	sources = slices.DeleteFunc(sources, func(s documents.Source) bool { return s.Hidden || (!s.Named && isBackupOrNotes(s.Name)) })
	found, unread := readManifests(ctx, sources)
	return found, append(problems, unread...)
}

// ReadManifestText reads manifests that are in no file. name stands for them in messages.
func ReadManifestText(ctx context.Context, name string, text io.Reader) ([]*Manifest, []Problem) {
	return readManifests(ctx, []documents.Source{{Name: name, Named: true, Reader: text}})
}

func isBackupOrNotes(name string) bool {
	extensions := []string{".md", ".bak", ".orig", ".rej", ".old", ".tpl"}
	return strings.HasSuffix(name, "~") || slices.Contains(extensions, filepath.Ext(name))
}

func hasManifestExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func readManifests(ctx context.Context, sources []documents.Source) (found []*Manifest, problems []Problem) {
	for file := range manifests.Streams(ctx, sources) {
		inFile, unread := readManifestFile(ctx, file)
		found = append(found, inFile...)
		problems = append(problems, unread...)
	}
	return found, problems
}

// readManifestFile reads one file to its end, or to a limit. A file that the user named must hold a manifest. A file that was found in a
// folder may hold anything.
func readManifestFile(ctx context.Context, file *documents.Stream[manifestOrProblem]) (found []*Manifest, problems []Problem) {
	from := file.Source
	// explanation is the best problem to show in case nothing is usable.
	var explanation *Problem
	// unusable counts the problems since the last manifest.
	unusable := 0
	var hidden HiddenSecretsError
	for file.Peek(ctx) != nil {
		item := file.Take()
		if len(found) == limits.MaxManifests {
			return nil, []Problem{{File: from.Name, Cause: limits.ErrManifests, Fatal: true}}
		}
		if item.manifest != nil {
			item.manifest.File = from.Name
			found = append(found, item.manifest)
			unusable = 0
			continue
		}
		problem := item.problem
		if errors.Is(problem.Cause, documents.ErrHiddenSecret) {
			hidden.Count++
			continue
		}
		problem.File = from.Name
		problem.Fatal = !item.unrelated
		unusable++
		if unusable > limits.MaxUnusable {
			problem.Cause = limits.ErrUnusable
			problem.Fatal = from.Named
		}
		if limits.Exceeded(problem.Cause) {
			return found, append(problems, *problem)
		}
		explanation = documents.BetterExplanation(explanation, problem)
		if !errors.Is(problem.Cause, documents.ErrProse) && len(problems) < documents.MaxProblemsPerFile {
			problems = append(problems, *problem)
		}
	}
	if hidden.Count > 0 {
		return found, append(problems, Problem{File: from.Name, Cause: hidden})
	}
	if explanation == nil {
		return found, problems
	}
	if !from.Named && !hasManifestExtension(from.Name) {
		// This may be a note or a script that quotes a manifest. A file with such a name counts only if it has nothing but manifests.
		return nil, nil
	}
	hasFatal := slices.ContainsFunc(problems, func(p Problem) bool { return p.Fatal })
	if from.Named && len(found) == 0 && !hasFatal {
		explanation.Fatal = true
		return nil, []Problem{*explanation}
	}
	return found, problems
}

// HiddenSecretsError counts the Secrets that Helm has left out of one file.
type HiddenSecretsError struct{ Count int }

func (e HiddenSecretsError) Error() string {
	return "Helm's --hide-secret has left out " + plain.Count(e.Count, "Secret") + ", which could not be checked"
}
