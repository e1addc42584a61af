//! Titles and bodies. Titles are alike on purpose: many differ only in their subject.

const SUBJECTS: &str = "login signup invoice basket search profile coupon refund wishlist shipping review catalog \
    banner receipt supplier warehouse currency newsletter password avatar gallery calendar payroll contact \
    tracking loyalty auction voucher sitemap glossary feedback delivery checkout billing archive dashboard \
    membership ledger survey tutorial quota webhook pricing backup locale theme forum ticket rental holiday \
    insurance barcode customs donation employee franchise greeting helpdesk itinerary journal kiosk lottery \
    mortgage nutrition outlet parking queue recipe subsidy timetable upgrade vehicle weather yearbook zoning";
const FRAMES: [(&str, &str); 3] = [("Add the", "page"), ("Cache every", "query"), ("Translate our", "emails")];
const ENDINGS: [&str; 3] = [" for guests", " on phones", " before launch"];

#[derive(Clone)]
pub struct Title {
    subject: &'static str,
    frame: (&'static str, &'static str),
    has_typo: bool,
    ending: &'static str,
}

impl Title {
    /// Each `serial` gives another subject.
    pub fn new(serial: usize, rng: &mut fastrand::Rng) -> Title {
        let subject = SUBJECTS.split(' ').nth(serial).expect("an unused subject");
        let ending = if rng.u8(..4) == 0 { rng.choice(ENDINGS).unwrap() } else { "" };
        Title { subject, frame: rng.choice(FRAMES).unwrap(), has_typo: subject.len() > 6 && rng.u8(..3) == 0, ending }
    }

    /// The same words around the subject of `other`: "login page" becomes "signup page".
    pub fn about(&self, other: &Title) -> Title {
        Title { subject: other.subject, has_typo: false, ..self.clone() }
    }

    /// The typo is mended, or else the title loses or gains its last words.
    pub fn reworded(&self, rng: &mut fastrand::Rng) -> Title {
        match (self.has_typo, self.ending) {
            (true, _) => Title { has_typo: false, ..self.clone() },
            (_, "") => Title { ending: rng.choice(ENDINGS).unwrap(), ..self.clone() },
            _ => Title { ending: "", ..self.clone() },
        }
    }

    pub fn has_subject_of(&self, other: &Title) -> bool {
        self.subject == other.subject
    }

    pub fn text(&self) -> String {
        let mut subject = self.subject.to_owned();
        if self.has_typo {
            subject.remove(3);
        }
        format!("{} {subject} {}{}", self.frame.0, self.frame.1, self.ending)
    }
}

/// A sentence that shares few words with any other.
pub fn body(rng: &mut fastrand::Rng) -> String {
    let subjects: Vec<&str> = SUBJECTS.split(' ').collect();
    format!("Touches {}.", Vec::from_iter((0..6).map(|_| subjects[rng.usize(..subjects.len())])).join(", "))
}
