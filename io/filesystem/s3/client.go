package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// settings is what the environment says. Each distinct value gets a client.
type settings struct {
	endpoint, region   string
	key, secret, token string
	profile, file      string
	useRole            bool
}

func fromEnvironment() settings {
	env := os.Getenv
	s := settings{
		endpoint: cmp.Or(env("AWS_ENDPOINT_URL_S3"), env("AWS_ENDPOINT_URL")),
		region:   cmp.Or(env("AWS_REGION"), env("AWS_DEFAULT_REGION")),
		key:      env("AWS_ACCESS_KEY_ID"), secret: env("AWS_SECRET_ACCESS_KEY"), token: env("AWS_SESSION_TOKEN"),
		profile: env("AWS_PROFILE"), file: env("AWS_SHARED_CREDENTIALS_FILE"),
	}
	named := cmp.Or(env("AWS_WEB_IDENTITY_TOKEN_FILE"),
		env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), env("AWS_CONTAINER_CREDENTIALS_FULL_URI")) != ""
	s.useRole = named || s.endpoint == "" && !strings.EqualFold(env("AWS_EC2_METADATA_DISABLED"), "true")
	return s
}

// credentials picks the provider once, so that anonymous use does not wait
// for a metadata service at each request.
func (s settings) credentials() (*credentials.Credentials, error) {
	if (s.key == "") != (s.secret == "") {
		return nil, errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	}
	if s.key != "" {
		return credentials.NewStaticV4(s.key, s.secret, s.token), nil
	}
	candidates := []*credentials.Credentials{credentials.NewFileAWSCredentials(s.file, s.profile)}
	if s.useRole {
		candidates = append(candidates, credentials.New(&credentials.IAM{Client: &http.Client{Timeout: 3 * time.Second}}))
	}
	for _, c := range candidates {
		if v, err := c.GetWithContext(nil); err == nil && v.AccessKeyID != "" {
			return c, nil
		}
	}
	return credentials.NewStatic("", "", "", credentials.SignatureAnonymous), nil
}

func (s settings) connect() (*minio.Core, error) {
	u, err := url.Parse(cmp.Or(s.endpoint, "https://s3.amazonaws.com"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.Trim(u.Path, "/") != "" {
		return nil, fmt.Errorf("the endpoint %q in AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL is not like https://host:port", s.endpoint)
	}
	creds, err := s.credentials()
	if err != nil {
		return nil, err
	}
	secure := u.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.MaxIdleConnsPerHost = 64
	return minio.NewCore(u.Host, &minio.Options{Creds: creds, Secure: secure, Region: s.region, Transport: transport, MaxRetries: 6})
}

var clients = struct {
	sync.Mutex
	m map[settings]*minio.Core
}{m: map[settings]*minio.Core{}}

// object is a parsed URL, with the client that serves it.
type object struct {
	core             *minio.Core
	url, bucket, key string
}

func locate(name string) (object, error) {
	rest, ok := strings.CutPrefix(name, "s3://")
	bucket, key, _ := strings.Cut(rest, "/")
	if !ok || bucket == "" {
		return object{}, fmt.Errorf("%s is not like s3://bucket/key", name)
	}
	s := fromEnvironment()
	clients.Lock()
	defer clients.Unlock()
	if clients.m[s] == nil {
		core, err := s.connect()
		if err != nil {
			return object{}, fmt.Errorf("%s: %w", name, err)
		}
		clients.m[s] = core
	}
	return object{clients.m[s], name, bucket, key}, nil
}

// prefix returns the key as that of a directory.
func (o object) prefix() string {
	if key := strings.TrimRight(o.key, "/"); key != "" {
		return key + "/"
	}
	return ""
}

// fail names the object in an error, and gives the error its kind.
func (o object) fail(op string, err error) error {
	if err == nil {
		return nil
	}
	var response minio.ErrorResponse
	errors.As(err, &response)
	switch {
	case response.Code == "NoSuchBucket":
		err = fmt.Errorf("there is no bucket %q: %w", o.bucket, fs.ErrNotExist)
	case response.Code == "NoSuchKey":
		err = fs.ErrNotExist
	case response.StatusCode == http.StatusForbidden:
		err = fmt.Errorf("%w: %s (check the AWS_* credentials)", fs.ErrPermission, strings.TrimSuffix(err.Error(), "."))
	case response.StatusCode == http.StatusPreconditionFailed && op == "read":
		err = errors.New("the file changed while it was being read")
	case response.StatusCode == http.StatusPreconditionFailed, response.Code == "ConditionalRequestConflict":
		err = fs.ErrExist
	}
	return &fs.PathError{Op: op, Path: o.url, Err: err}
}
