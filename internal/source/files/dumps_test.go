package files

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

const owned = `"managedFields":[{"manager":"m","fieldsV1":{"f:data":{}}}]`

func itemJSON(n int) string {
	return fmt.Sprintf(`{"metadata":{"name":"c%d","resourceVersion":"%d",%s},"data":{"k":"café \"}\\"}}`, n, n, owned)
}

func objectJSON(n int) string { return `{"apiVersion":"v1","kind":"ConfigMap",` + itemJSON(n)[1:] }

func prettyJSON(n int) string {
	return strings.NewReplacer(`,"`, ",\n    \"", `{"apiVersion"`, "{\n    \"apiVersion\"").Replace(objectJSON(n)) + "\n"
}

func itemYAML(n int) string {
	const format = `data:
  k: |-
    café "}\
metadata:
  name: c%d
  resourceVersion: "%d"
  %s
`
	return fmt.Sprintf(format, n, n, strings.Replace(owned, ":[", ": [", 1))
}

func objectYAML(n int) string { return "apiVersion: v1\nkind: ConfigMap\n" + itemYAML(n) }

func watchEvent(eventType, text string) string {
	return `{"type":"` + eventType + `","object":` + text + "}"
}

func dashed(text, margin string) string {
	return margin + "- " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+margin+"  ") + "\n"
}

func gzipped(parts ...io.Reader) string {
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = io.Copy(writer, io.MultiReader(parts...))
	_ = writer.Close()
	return out.String()
}

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

// read returns "Kind/name k" for each object, and each problem as "LINE[!]: cause".
func read(t *testing.T, input io.Reader) (objects, problems []string) {
	unread := Read(t.Context(), []string{Stdin}, input, func(seen *object.Observation) {
		if seen.Object != nil {
			objects = append(objects, seen.Object.Ref().String()+" "+seen.Object.Get("data.k").Str)
		}
	})
	for _, problem := range unread {
		fatal := ""
		if problem.Fatal {
			fatal = "!"
		}
		problems = append(problems, fmt.Sprintf("%d%s: %v", problem.Line, fatal, problem.Cause))
	}
	return objects, problems
}

func configMaps(count int) (want []string) {
	for n := 1; n <= count; n++ {
		want = append(want, fmt.Sprintf(`ConfigMap/c%d café "}\`, n))
	}
	return want
}

var (
	stream2 = objectJSON(1) + "\n" + objectJSON(2) + "\n"
	yaml2   = objectYAML(1) + "---\n" + objectYAML(2)

	klogWarning  = "W0105 10:00:00.000000 1 warnings.go:70] deprecated\n"
	containerLog = "\n==== START logs for container a of pod b/c ====\n" +
		"{\"apiVersion\": cut\nkind: x\n" + objectJSON(9) +
		"\n==== END logs for container a of pod b/c ====\n"

	// sameTwoObjects also seeds the fuzzer.
	sameTwoObjects = map[string]string{
		"JSON Lines":          stream2,
		"run together":        objectJSON(1) + objectJSON(2),
		"indented JSON":       prettyJSON(1) + prettyJSON(2),
		"array":               "[\n" + objectJSON(1) + ",\n" + objectJSON(2) + "\n]",
		"List":                `{"items":[` + objectJSON(1) + "," + objectJSON(2) + `],"kind":"List"}`,
		"typed list":          `{"apiVersion":"v1","items":[` + itemJSON(1) + "," + itemJSON(2) + `],"kind":"ConfigMapList"}`,
		"watch events":        watchEvent("ADDED", objectJSON(1)) + watchEvent("BOOKMARK", "{}") + watchEvent("MODIFIED", objectJSON(2)),
		"YAML":                yaml2,
		"YAML array":          dashed(objectYAML(1), "") + dashed(objectYAML(2), ""),
		"YAML typed list":     "apiVersion: v1\nitems:\n" + dashed(itemYAML(1), "") + dashed(itemYAML(2), "") + "kind: ConfigMapList\n",
		"YAML watch events":   "object:\n  " + strings.ReplaceAll(objectYAML(1), "\n", "\n  ") + "\ntype: ADDED\n---\n" + objectYAML(2),
		"appended snapshots":  "Mon Jan  5 10:00:00 UTC 2026\n" + objectYAML(1) + "Mon Jan  5 10:00:01 UTC 2026\n" + objectYAML(2),
		"no separator":        objectYAML(1) + objectYAML(2),
		"mixed":               objectJSON(1) + "\n---\n" + objectYAML(2),
		"flow YAML":           "---\n{\n  apiVersion: v1, kind: ConfigMap,\n" + itemJSON(1)[1:] + "\n---\n" + objectYAML(2),
		"empty documents":     "# a comment\n---\n\n--- # another\n" + yaml2 + "...\n---\n",
		"anchors":             "kind: List\nitems:\n- &a " + objectJSON(1) + "\n- <<: *a\n  metadata: {name: c2}\n",
		"pasted with indent":  "    " + strings.ReplaceAll(yaml2, "\n", "\n    "),
		"UTF-8 mark":          "\ufeff" + objectYAML(1) + "---\n\ufeff" + objectYAML(2),
		"UTF-16 from Windows": utf16(strings.ReplaceAll(yaml2, "\n", "\r\n"), unicode.LittleEndian),
		"UTF-16 big-endian":   utf16(stream2, unicode.BigEndian),
		"old Mac line ends":   strings.ReplaceAll(yaml2, "\n", "\r"),
		"colour codes":        strings.NewReplacer("kind", "\x1b[1;36mkind\x1b[0m", "\n", "\x1b[m\r\r\n").Replace(yaml2),
		"CRLF and blanks":     strings.ReplaceAll("\n"+prettyJSON(1)+"\n\n"+prettyJSON(2), "\n", "\r\n"),
		"gzip":                gzipped(strings.NewReader(utf16(yaml2, unicode.LittleEndian))),
		"prompt and ^C":       "[ops@bastion ~]$ kubectl get cm -w -o json\nWarning: v1 is fine\n" + stream2 + "^C\n[ops@bastion ~]$ ",
		"PowerShell prompt":   "PS C:\\Users\\ops> kubectl get cm -o yaml\n" + klogWarning + yaml2 + "^C%\n",
		"ticket":              "Here it is, as promised.\n```yaml\n" + yaml2 + "```\n",
		"cluster-info dump":   objectJSON(1) + containerLog + objectJSON(2),
	}
)

func TestSavedForms(t *testing.T) {
	for name, text := range sameTwoObjects {
		for _, reader := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			objects, problems := read(t, reader)
			if diff := cmp.Diff(configMaps(2), objects); diff != "" || problems != nil {
				t.Errorf("%s: %v\n%s", name, problems, diff)
			}
		}
	}
}

func TestLongListsStream(t *testing.T) {
	const count = 12_000 // well over limits.StreamAbove
	const yamlTail = "kind: ConfigMapList\nmetadata:\n  resourceVersion: \"\"\n"
	var typedJSON, typedYAML, indented []string
	for n := 1; n <= count; n++ {
		typedJSON = append(typedJSON, itemJSON(n))
		typedYAML = append(typedYAML, dashed(itemYAML(n), ""))
		indented = append(indented, dashed(objectYAML(n), "  "))
	}
	for name, text := range map[string]string{
		"kind first": `{"kind":"ConfigMapList","apiVersion":"v1","items":` + value.List(typedJSON) + "}",
		"kind last":  `{"apiVersion":"v1","items":` + value.List(typedJSON) + `,"kind":"ConfigMapList"}`,
		"YAML":       "apiVersion: v1\nitems:\n" + strings.Join(typedYAML, "") + yamlTail,
		"indented":   "kind: List\nitems:\n" + strings.Join(indented, ""),
		"bare":       strings.Join(indented, ""),
	} {
		objects, problems := read(t, strings.NewReader(text+"\n---\n"+objectYAML(count+1)))
		if !cmp.Equal(configMaps(count+1), objects) || problems != nil {
			t.Errorf("%s: %d objects, problems %v", name, len(objects), problems)
		}
	}
}

func TestDamageLosesOnlyWhatIsDamaged(t *testing.T) {
	const cut = "the JSON is cut off"
	packed := gzipped(strings.NewReader(stream2))
	for _, test := range []struct {
		name, text string
		objects    int
		problem    string
	}{
		{"cut at the end", stream2 + objectJSON(3)[:60], 2, "3: " + cut},
		{"cut in a string, then restarted", objectJSON(1) + "\n" + objectJSON(7)[:30] + "^C\n" + objectJSON(2), 2, "2: " + cut},
		{"cut after a comma, then restarted", objectJSON(1) + "\n" + `{"apiVersion":"v1",` + "\n" + objectJSON(2), 2, "2: " + cut},
		{"cut indented JSON", prettyJSON(1) + prettyJSON(7)[:50] + "\n" + prettyJSON(2), 2, cut},
		{"cut list", `{"apiVersion":"v1","items":[` + objectJSON(1) + "," + objectJSON(2) + `,{"api`, 2, "1: " + cut},
		{"cut gzip", packed[:len(packed)-4], 2, "unexpected EOF"},
		{"invalid JSON", objectJSON(1) + "\n{\"apiVersion\": \"v1\",\n \"kind\" nope}\n" + objectJSON(2), 2, "3: invalid JSON"},
		{"invalid YAML", objectYAML(1) + "---\napiVersion: v1\nkind: [\n---\n" + objectYAML(2), 2, "12: invalid YAML"},
		{"watch error", stream2 + `{"type":"ERROR","object":{"kind":"Status"}}`, 2, "3: the server ended the watch"},
		{"no managedFields", strings.ReplaceAll(stream2, "managedFields", "x"), 2, "--show-managed-fields"},
		{"table", "NAME   READY   AGE\nweb    1/1     3d\n", 0, "1!: a table, not objects; save them with: kubectl get"},
		{"template", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n", 0, "4!: an unrendered Helm template"},
		{"empty", "", 0, "0!: holds no Kubernetes objects"},
		{"prose", "Dear team,\nplease see below.\n", 0, "1!: neither YAML nor JSON"},
		{"binary", "\x7fELF\x00\x00", 0, "0!: not a text file"},
		{"broken zip", "PK\x03\x04", 0, "0!: zip: not a valid zip file"},
		{"picture", "\x89PNG\r\n\x1a\n\x00", 0, "0!: not a text file; it seems to be image/png"},
		{"xz", "\xfd7zXZ\x00", 0, "0!: packed as xz"},
		{"protobuf", "k8s\x00\n", 0, "0!: objects in protobuf"},
		{"web page", "<!DOCTYPE html>\n<title>Sign in</title>\n", 0, "1!: a web page"},
		{"describe", "Name:         web\nNamespace:    shop\n", 0, "1!: the output of kubectl describe"},
		{"legacy audit log", `2026-01-05T10:00:00Z AUDIT: id="a" ip="10.0.0.1" method="PUT"`, 0, "1!: an audit log in the legacy format"},
		{"other CSV", "time,level,text\n1,info,up\n", 0, "2!: records with neither"},
		{"audit events not as JSON", `[0] audit: {"auditID"=>"a", "requestURI"=>"/"}`, 0, "1!: it seems to hold audit events"},
		{"items without a kind", "[" + itemJSON(1) + "]", 0, "1!: not a Kubernetes object: it has no kind"},
	} {
		objects, problems := read(t, strings.NewReader(test.text))
		explained := len(problems) == 1 && strings.Contains(problems[0], test.problem)
		if !explained || !cmp.Equal(configMaps(test.objects), objects) {
			t.Errorf("%s: objects %v, problems %q, want %q", test.name, objects, problems, test.problem)
		}
	}
}

func TestFolder(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"z first été.txt":  objectYAML(1),
		"a/second.json.gz": gzipped(strings.NewReader(objectJSON(2))),
		"m/third":          objectJSON(3),
		"empty.yaml":       "",
		"pod/logs.txt":     "level: info\nstarting up\n{\"msg\":\"cut\n{\"msg\":\"fine\"}\n",
		"core.bin":         "\x00\x01",
		".git/x":           objectJSON(9),
		"broken.yaml":      "apiVersion: v1\nkind: [",
	} {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var names []string
	problems := Read(t.Context(), []string{folder}, nil, func(seen *object.Observation) {
		names = append(names, seen.Object.Name)
	})
	if !cmp.Equal(names, []string{"c1", "c2", "c3"}) {
		t.Errorf("objects %v", names)
	}
	if len(problems) != 2 {
		t.Fatalf("problems %+v, want two", problems)
	}
	if !problems[1].Harmless || problems[1].File != "4 files in "+folder {
		t.Errorf("%+v, want a count of the empty file, the log, the binary and .git", problems[1])
	}
	if problems[0].Fatal || !strings.HasSuffix(problems[0].Place(), "broken.yaml:2") {
		t.Errorf("%+v, want a gap at broken.yaml:2", problems[0])
	}
}

func TestALineThatOnlyLooksLikeOneObjectLosesNothing(t *testing.T) {
	cutList := `{"apiVersion":"v1","kind":"List","items":[` + objectJSON(4)
	text := strings.Join([]string{objectJSON(1), objectJSON(2) + objectJSON(3), cutList, objectJSON(5), ""}, "\n")
	objects, problems := read(t, strings.NewReader(text))
	if diff := cmp.Diff(configMaps(5), objects); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"3: the JSON is cut off before it ends"}, problems); diff != "" {
		t.Error(diff)
	}
}
