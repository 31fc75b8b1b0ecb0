package campaign

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// storage is the trial's own way to the archive's files.
type storage interface {
	list() []string
	read(name string) ([]byte, error)
	write(name string, data []byte) error
	remove(name string) error
}

type folder struct{ *ebbtest.Project }

func (f folder) list() []string                   { return f.ArchiveFiles() }
func (f folder) read(name string) ([]byte, error) { return os.ReadFile(f.Path("archive", name)) }
func (f folder) remove(name string) error         { return os.Remove(f.Path("archive", name)) }

func (f folder) write(name string, data []byte) error {
	path := f.Path("archive", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// bucket is a prefix on the loopback S3 server. ebb reaches it through a proxy.
type bucket struct {
	tr           *trial
	client       *s3.Client
	name, prefix string
	// meddler, if there is one, answers each request that changes a file. It may pass the request on.
	meddler atomic.Pointer[meddler]
}

type meddler func(w http.ResponseWriter, file string, pass http.HandlerFunc, r *http.Request)

// openBucket makes a bucket the trial's storage, and returns its URL for the policy.
func (tr *trial) openBucket() string {
	text, env := pgtest.S3(tr.t)
	tr.Env = append(tr.Env, env...)
	address, err := url.Parse(text)
	require.NoError(tr.t, err)
	direct := address.Query().Get("endpoint")
	server, err := url.Parse(direct)
	require.NoError(tr.t, err)
	b := &bucket{tr: tr, name: address.Host, prefix: address.Path[1:] + "/", client: s3.New(s3.Options{
		BaseEndpoint: &direct, Region: address.Query().Get("region"), UsePathStyle: true,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: os.Getenv("AWS_ACCESS_KEY_ID"), SecretAccessKey: os.Getenv("AWS_SECRET_ACCESS_KEY")}, nil
		}),
	})}
	forward := httputil.NewSingleHostReverseProxy(server)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if meddle := b.meddler.Load(); meddle != nil && (r.Method == http.MethodPut || r.Method == http.MethodDelete) {
			(*meddle)(w, strings.TrimPrefix(r.URL.Path, "/"+b.name+"/"+b.prefix), forward.ServeHTTP, r)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	tr.t.Cleanup(front.Close)
	tr.bucket, tr.storage = b, b
	return strings.Replace(text, direct, front.URL, 1)
}

func (b *bucket) list() (names []string) {
	for pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &b.prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(b.tr.t.Context())
		require.NoError(b.tr.t, err)
		for _, object := range page.Contents {
			names = append(names, strings.TrimPrefix(*object.Key, b.prefix))
		}
	}
	return names
}

func (b *bucket) read(name string) ([]byte, error) {
	object, err := b.client.GetObject(b.tr.t.Context(), &s3.GetObjectInput{Bucket: &b.name, Key: new(b.prefix + name)})
	if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	return io.ReadAll(object.Body)
}

func (b *bucket) write(name string, data []byte) error {
	_, err := b.client.PutObject(b.tr.t.Context(), &s3.PutObjectInput{Bucket: &b.name, Key: new(b.prefix + name), Body: bytes.NewReader(data)})
	return err
}

func (b *bucket) remove(name string) error {
	_, err := b.client.DeleteObject(b.tr.t.Context(), &s3.DeleteObjectInput{Bucket: &b.name, Key: new(b.prefix + name)})
	return err
}

// download copies the bucket into the project's folder, where the checker reads the archive.
func (b *bucket) download() {
	for _, name := range b.list() {
		data, err := b.read(name)
		require.NoError(b.tr.t, err)
		require.NoError(b.tr.t, folder{b.tr.Project}.write(name, data))
	}
}

// meddle has m answer until done, or until patience runs out. It reports whether done came true.
func (b *bucket) meddle(patience time.Duration, done *atomic.Bool, m meddler) bool {
	b.meddler.Store(&m)
	defer b.meddler.Store(nil)
	return within(patience, done.Load)
}

// refuseRequest answers the next change to the bucket with an error. ebb's SDK repeats the request after some, and not after others.
func refuseRequest(status int, code string) func(*trial, *rand.Rand, func()) {
	return func(tr *trial, _ *rand.Rand, struck func()) {
		var refused atomic.Bool
		if tr.bucket.meddle(2*time.Second, &refused, func(w http.ResponseWriter, _ string, _ http.HandlerFunc, _ *http.Request) {
			refused.Store(true)
			http.Error(w, "<Error><Code>"+code+"</Code></Error>", status)
		}) {
			struck()
		}
	}
}

// delayRequest holds one change up, so that others overtake it.
func delayRequest(tr *trial, _ *rand.Rand, struck func()) {
	var delayed atomic.Bool
	if tr.bucket.meddle(2*time.Second, &delayed, func(w http.ResponseWriter, _ string, pass http.HandlerFunc, r *http.Request) {
		if !delayed.Swap(true) {
			time.Sleep(2 * time.Second)
		}
		pass(w, r)
	}) {
		struck()
	}
}

// loseAnswer lets the bucket make a change, and then drops the connection.
func loseAnswer(tr *trial, _ *rand.Rand, struck func()) {
	var lost atomic.Bool
	if tr.bucket.meddle(time.Second, &lost, func(_ http.ResponseWriter, _ string, pass http.HandlerFunc, r *http.Request) {
		pass(httptest.NewRecorder(), r)
		lost.Store(true)
		panic(http.ErrAbortHandler)
	}) {
		struck()
	}
}

// failFolder puts a file in the place of the folder through which all writes go.
func failFolder(tr *trial, _ *rand.Rand, struck func()) {
	tr.damaged.Store("_parts", true)
	parts := tr.Path("archive", "_parts")
	if !within(time.Second, func() bool { return os.Remove(parts) == nil && os.WriteFile(parts, nil, 0o600) == nil }) {
		return
	}
	tr.awaitFailedRule("_parts", struck)
	require.NoError(tr.t, os.RemoveAll(parts)) // after a failover it may have gone as a stray
}

// awaitFailedRule counts what is broken as a fault only if ebb ran into it.
func (tr *trial) awaitFailedRule(cause string, struck func()) {
	const failed = `SELECT count(*) FROM ebb.rule_run WHERE status = 'failed' AND strpos(reason, $1) > 0`
	before := tr.Int(failed, cause)
	if tr.await(2*time.Second, func() bool { return tr.Int(failed, cause) > before }) {
		struck()
	}
}

// truncateFile halves a file that ebb has just written. The gate makes sure that none of its rows has gone.
func truncateFile(tr *trial, random *rand.Rand, struck func()) {
	g := tr.shut(writtenGate)
	defer g.open()
	c, ok := g.catch(3 * time.Second)
	if !ok {
		return
	}
	files := tr.Texts(`SELECT unnest(files) FROM ebb.segment WHERE state = 'writing' AND xmax::text = $1`, c.xid)
	if len(files) == 0 {
		return
	}
	if tr.isOpen(c) && tr.halve(pick(random, files...)) {
		struck()
	}
}

func (tr *trial) halve(file string) bool {
	tr.damaged.Store(file, true)
	data, err := tr.storage.read(file)
	return err == nil && tr.storage.write(file, data[:len(data)/2]) == nil
}
