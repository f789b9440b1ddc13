package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
)

// dump writes saved data, a document to a line. A failed write shows when it is flushed.
type dump struct {
	out             *bufio.Writer
	resourceVersion int
}

func writeDump(path string, fill func(*dump)) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	d := &dump{out: bufio.NewWriter(file)}
	fill(d)
	return errors.Join(d.out.Flush(), file.Close())
}

func (d *dump) line(text string) { _, _ = d.out.WriteString(text + "\n") }

func (d *dump) next(o stored) string {
	d.resourceVersion++
	return o.json(d.resourceVersion)
}

// object writes an object as kubectl get does.
func (d *dump) object(o stored) { d.line(d.next(o)) }

// change writes it as a watch does.
func (d *dump) change(o stored) { d.line(`{"type":"MODIFIED","object":` + d.next(o) + `}`) }

// audit writes the update of a ConfigMap by its only manager, as the audit log does.
func (d *dump) audit(o stored) {
	writer, response := o.entries[0], d.next(o)
	d.line("{" + members(
		`"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"RequestResponse","stage":"ResponseComplete","verb":"update"`,
		fmt.Sprintf(`"auditID":"%d","stageTimestamp":%q,"user":{"username":%q}`, d.resourceVersion, timeAt(writer.second), writer.manager),
		fmt.Sprintf(`"requestURI":"/api/v1/namespaces/%s/configmaps/%s?fieldManager=%s"`, o.namespace, o.name, writer.manager),
		`"objectRef":{"apiVersion":"v1","resource":"configmaps",`+o.identity()+`}`,
		`"responseStatus":{"code":200},"responseObject":`+response,
	) + "}")
}
