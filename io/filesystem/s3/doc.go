// Package s3 adds s3://bucket/key URLs, for Amazon S3 and compatible servers,
// to every reader and writer. Import it for its effect:
//
//	import _ "github.com/millrace/millrace/io/filesystem/s3"
//
// It is configured by the environment:
//
//   - AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL: the server, if not Amazon's.
//   - AWS_REGION or AWS_DEFAULT_REGION: if unset, each bucket is asked.
//   - Credentials are the first of: AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and
//     AWS_SESSION_TOKEN; the profile AWS_PROFILE in AWS_SHARED_CREDENTIALS_FILE
//     or ~/.aws/credentials; a container's or web identity's role; an EC2
//     instance's role. With none, requests are anonymous.
//   - The instance's metadata service is not asked if an endpoint is set or
//     AWS_EC2_METADATA_DISABLED is true.
//
// A writer holds two parts of 8 MiB. Their size doubles after every thousand,
// so that a file can reach S3's limit. Reads are ranged requests for the
// version that was opened, and resume if the connection breaks.
package s3
