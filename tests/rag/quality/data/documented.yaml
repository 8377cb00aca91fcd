# Records that explain their errors, by project and then by code, which is also the id.
# Each is: the message, the explanation, the fix.

pydantic/pydantic:
  missing: [Field required, "A field without a default was left out of the input. Optional does not give a default.", Pass the field or give it a default]
  int_parsing: ["Input should be a valid integer, unable to parse string as an integer", The text holds something other than digits., Strip units and separators first]
  int_from_float: ["Input should be a valid integer, got a number with a fractional part", Decimals are never rounded silently., Round the number or declare a float]
  greater_than: ["Input should be greater than {gt}", The number is at or below the exclusive lower bound., Use ge if the bound itself is allowed]
  extra_forbidden: [Extra inputs are not permitted, The model rejects keys that it does not declare., Remove the key or set extra to ignore]
  model_type: ["Input should be a valid dictionary or instance of {class_name}", "A list or an ORM row was given where a mapping was expected.", Set from_attributes]
  json_invalid: ["Invalid JSON: {error}", The body could not be parsed. Keys need double quotes., Serialize with json.dumps]
  string_type: [Input should be a valid string, Numbers and None are not turned into text., Set coerce_numbers_to_str]
  bool_parsing: ["Input should be a valid boolean, unable to interpret input", "Only words such as true, yes, on and off are understood.", Send true or false]
  uuid_parsing: ["Input should be a valid UUID, {error}", The identifier does not have 32 hexadecimal digits., Check that the id was not truncated]
  literal_error: ["Input should be {expected}", The value is none of the listed choices. Case matters., Send one of the choices]
  timezone_aware: [Input should have timezone info, A naive datetime was given., Attach an offset such as UTC]

acme/payments:
  PAY-4021: ["card declined by issuer: insufficient funds", The balance of the account does not cover the charge., Ask the buyer for another card]
  PAY-4022: ["card declined by issuer: card expired", The expiry date printed on the card has passed., Ask the buyer to update the card]
  PAY-4035: [strong customer authentication required, The bank demands a 3-D Secure challenge under PSD2., Redirect the buyer to the challenge page]
  PAY-4090: ["idempotency key {key} was reused with a different payload", A retry changed the amount while keeping its key., Make a new key for each distinct charge]
  PAY-4130: ["refund of {amount} exceeds the captured total", Earlier partial refunds count towards the limit., Refund only the remainder]
  PAY-4220: ["currency {currency} is not enabled for this merchant", Settlement is set up for each currency separately., Enable it in the dashboard]
  PAY-5031: [acquirer did not respond in time, The outcome of the charge is unknown until reconciliation., Query the status before retrying]
  PAY-4011: [webhook signature mismatch, The HMAC is computed over the raw body. A proxy that reformats JSON breaks it., Verify the bytes as received]
  PAY-4510: [payout frozen pending compliance review, Anti-money-laundering screening flagged the beneficiary., Upload the KYC documents]

acme/warehouse:
  WH1001: ["SKU {sku} is out of stock", Every unit is sold or reserved., Allow backorders or restock]
  WH1002: ["reservation {id} has lapsed", Goods are held for fifteen minutes during checkout., Reserve again]
  WH2007: ["parcel exceeds the carrier's weight limit of {kg} kg", Couriers refuse heavy boxes., Split the shipment or book freight]
  WH2011: [postcode is outside the delivery area, No courier serves remote islands., Offer collection from a depot]
  WH2040: [hazardous goods cannot travel by air, Lithium batteries and aerosols are banned from aircraft., Choose ground transport]
  WH3003: [barcode checksum does not verify, The EAN label is smudged or mistyped., Reprint the label]
  WH3100: [cold chain breached, The refrigerated container rose above eight degrees., Quarantine the pallet]
  WH4004: [customs declaration lacks a tariff number, Exports need an HS code for each item., Fill it in on the product]

acme/platform:
  ERR_TOKEN_EXPIRED: [session is no longer valid, Access tokens last one hour., Use the refresh token]
  ERR_ACCOUNT_LOCKED: [sign-in suspended after repeated failures, Five wrong passwords freeze an account for thirty minutes., Wait or reset the password]
  ERR_CLOCK_SKEW: [assertion is not yet valid, The host's time differs from the identity provider's., Enable NTP]
  ERR_THROTTLED: ["quota of {limit} calls a minute used up", Each tenant has a rate limit., Back off and honour Retry-After]
  E7310: [container was killed by the OOM reaper, The process used more memory than its cgroup allows., Raise the memory limit]
  E7322: [no space left on the data volume, Old logs and snapshots fill the disk., Prune snapshots or grow the volume]
  E7345: [certificate has expired, TLS certificates are issued for ninety days and renewal stopped., Renew it and reload the proxy]
  E7350: [hostname could not be resolved, The DNS record is absent or has not propagated., Check the zone]
  E8101: [deadlock detected between two transactions, Each waits for a row that the other has locked., Update rows in a fixed order]
  E8114: [connection pool exhausted, Handlers keep database connections without returning them., Close sessions in a finally block]
  E8120: [replica lags behind the primary, Reads may return outdated rows just after a write., Read from the primary after writing]
  E8177: ["migration {name} was applied out of order", Two branches each added a schema change., Merge the migration heads]
  E9002: [message moved to the dead-letter queue, The consumer crashed on it ten times., Fix the consumer and replay]
  E9040: [recipient mailbox rejected the mail, SPF and DKIM are not set up so mail is taken for spam., Publish both records]

# Added last and not embedded, as just after a sync with --no-embed. Only words can find these.
acme/media:
  MED-101: [codec is not supported by the transcoder, HEVC and ProRes uploads need a licensed decoder., Convert the video to H.264]
  MED-102: [audio track drifts from the picture, Screen recorders write a variable frame rate., Remux at a constant frame rate]
  MED-110: [subtitle cues overlap, Two captions in the SRT file share a timestamp., Shift the later caption]
  MED-204: [thumbnail could not be rendered, CMYK photos with an embedded ICC profile fail in the resizer., Convert the photo to sRGB]
  MED-207: [watermark is larger than the canvas, The logo overlay is not scaled down for portrait clips., Give the logo a relative width]
  MED-330: [playlist refers to a purged segment, The CDN evicts HLS chunks of a livestream after a day., Lengthen the retention]
  MED-401: [playback licence denied, Widevine DRM refuses rooted phones and emulators., Test on a certified device]
  MED-450: [title is geoblocked, Distribution rights do not cover the viewer's country., Check the territory list]
