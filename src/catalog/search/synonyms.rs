//! General synonyms for query words, specific to no API.
//!
//! Each line is a group. Nouns are singular, and `_` joins the words of a phrase.

use std::collections::HashMap;
use std::sync::LazyLock;

/// Spellings and short forms of one word.
const SAME: &str = "
    repo repository
    org organization organisation
    pr pull_request
    mr merge_request
    config configuration
    info information detail
    app application
    db database
    env environment
    msg message
    admin administrator
    auth authentication authorization
    stat statistic
    doc document
    dir directory
    ref reference
    spec specification
    desc description
    pref preference
    param parameter
    var variable
    cert certificate
    img image
    pic picture
    num number
    txn transaction
    id identifier
    hook webhook
    vm virtual_machine
    k8s kubernetes
    2fa mfa tfa two_factor
    dm direct_message
    color colour
    favorite favourite
    license licence
    catalog catalogue
    analyze analyse
    login log_in sign_in signin
    logout log_out sign_out signout
    signup sign_up
    me i my mine our myself self current authenticated
";

/// Words for much the same thing. A word may be in several groups.
const NEAR: &str = "
    user person member account employee colleague staff someone who
    member participant attendee collaborator membership
    customer client buyer shopper contact
    vendor supplier seller merchant
    organization company business enterprise tenant workspace
    team group
    project repository codebase workspace
    profile account identity
    permission access right privilege role grant scope
    password credential secret passphrase
    token key credential secret
    issue ticket bug problem incident case defect
    task todo to_do item job card chore
    comment note reply remark feedback response answer
    message mail email sms text chat
    inbox mail message notification
    channel conversation room chat
    thread conversation discussion topic
    notification alert alarm warning reminder
    reaction emoji like thumb upvote vote heart
    star favorite bookmark like save
    label tag category
    event meeting appointment booking reservation
    meeting call conference
    calendar schedule agenda
    file document attachment asset
    folder directory
    content body text
    image picture photo avatar icon thumbnail logo
    video movie clip recording
    track song music audio
    post article entry story page
    version revision release
    history log activity audit timeline changelog
    diff difference change compare
    status state health progress
    statistic metric usage analytic insight report
    count number total many
    setting configuration preference option
    property attribute field metadata
    name title
    type kind category
    rule policy
    limit quota
    latest last recent newest
    top popular best trending
    invoice bill billing receipt
    payment charge transaction pay
    refund reimburse money_back
    balance money fund credit owe
    price cost rate fee pricing
    coupon discount promotion voucher promo
    subscription plan membership
    order purchase sale buy
    product item good article merchandise
    inventory stock
    cart basket
    dispute chargeback
    payout withdrawal transfer
    shipment delivery shipping parcel
    location place site store shop branch
    region location zone datacenter
    server instance machine host node vm virtual_machine
    volume disk storage drive
    backup snapshot
    domain dns zone hostname
    network subnet
    bandwidth traffic
    memory ram
    workflow pipeline automation ci build
    job run build execution
    webhook callback
    link url
    error failure exception
    phone telephone mobile
    presence online availability away
    vacation holiday absence out_of_office
    search find lookup look_up look_for query locate
    download export
    upload attach import
    send post deliver notify tell email
    create open file start register provision launch new spin_up set_up
    register signup sign_up enroll onboard
    invite add invitation
    delete remove kick trash purge revoke terminate get_rid tear_down take_down throw_away
    purge prune flush clear clean empty wipe
    cancel abort stop terminate void end call_off
    close resolve complete finish done
    start run launch trigger execute begin dispatch boot kick_off
    stop halt shutdown shut_down power_off kill
    restart reboot
    retry rerun resend redeliver again
    pause suspend freeze hold
    resume unpause continue
    enable activate turn_on switch_on
    disable deactivate turn_off switch_off
    approve accept confirm sign_off
    reject decline deny refuse dismiss
    block ban suspend blacklist
    mute silence snooze
    copy clone duplicate fork
    move transfer migrate hand_over
    restore recover undelete untrash undo bring_back
    revert rollback roll_back undo restore
    merge combine
    follow watch subscribe watcher
    unfollow unwatch unsubscribe
    attach link connect associate
    detach unlink disconnect
    assign assignee allocate delegate
    verify validate check test
    publish release deploy
    resize scale grow shrink
    share collaboration
    suggest recommend recommendation suggestion
    leave quit exit
    rename name title
    close reopen state
    reset regenerate rotate renew refresh
";

/// How well a synonym stands for a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Likeness {
    Same,
    Near,
}

type Groups = Vec<(Likeness, &'static str)>;

static GROUPS_OF: LazyLock<HashMap<&str, Groups>> = LazyLock::new(|| {
    let mut groups_of = HashMap::<_, Groups>::new();
    for (likeness, table) in [(Likeness::Same, SAME), (Likeness::Near, NEAR)] {
        for group in table.lines() {
            for word in group.split_whitespace() {
                groups_of.entry(word).or_default().push((likeness, group));
            }
        }
    }
    groups_of
});

/// The words that may stand for a word or phrase.
///
/// A short form stands for each word of what it shortens, but "get" alone is no synonym of
/// "delete".
pub(super) fn of(phrase: &str) -> impl Iterator<Item = (&'static str, Likeness)> {
    GROUPS_OF.get(phrase).into_iter().flatten().flat_map(|&(likeness, group)| {
        let members = group.split_whitespace();
        let members =
            members.filter(move |member| likeness == Likeness::Same || !member.contains('_'));
        members.flat_map(|member| member.split('_')).map(move |word| (word, likeness))
    })
}
